# Tells `transcript watch` when a command starts in this tmux pane, and how it ends.
# A terminal that was started from a pane inherits TMUX_PANE, so the pane's tty is checked.
if [[ $- == *i* && ${TMUX-} && ${TMUX_PANE-} ]] &&
  [[ $(command tmux display-message -p -t "$TMUX_PANE" '#{pane_tty}' 2>/dev/null) == "$(tty)" ]]; then
  __transcript_set=(tmux -S "${TMUX%%,*}" set-option -p -t "$TMUX_PANE" @transcript-report)

  __transcript_report() {
    command "${__transcript_set[@]}" "$$ $1" >/dev/null 2>&1 || true
  }

  __transcript_prompt() {
    # The first prompt follows no command. Ctrl-C, a closed pager and Ctrl-Z are no errors.
    case ${__transcript_prompted+$?} in
      '' | 0 | 130 | 141 | 14[5-8]) __transcript_report idle ;;
      *) __transcript_report "error exit status $?" ;;
    esac
    __transcript_prompted=1
    # This is checked at each prompt, since a theme may replace PS0.
    if shopt -q promptvars && [[ ${PS0-} != *__transcript_report* ]]; then
      PS0+='$(__transcript_report running)'
    fi
  }

  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)); then
    echo "transcript: reporting exit statuses needs bash 5.1 or newer" >&2
  elif [[ ${PROMPT_COMMAND[*]-} != *__transcript_prompt* ]]; then
    # Each element gets the command's own $?. The first is left to plain assignments.
    PROMPT_COMMAND[0]=${PROMPT_COMMAND-}
    PROMPT_COMMAND+=(__transcript_prompt)
  fi
fi

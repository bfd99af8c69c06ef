# Tells `transcript watch` when a command starts in this tmux pane, and how it ends.
# A terminal that was started from a pane inherits TMUX_PANE, so the pane's tty is checked.
if [[ -o interactive && -n ${TMUX-} && -n ${TMUX_PANE-} ]] &&
  [[ $(command tmux display-message -p -t "$TMUX_PANE" '#{pane_tty}' 2>/dev/null) == "$TTY" ]]; then
  typeset -ga __transcript_set=(tmux -S "${TMUX%%,*}" set-option -p -t "$TMUX_PANE" @transcript-report)

  __transcript_report() {
    command "${__transcript_set[@]}" "$$ $1" >/dev/null 2>&1 || true
  }

  __transcript_command() {
    __transcript_report running
  }

  __transcript_prompt() {
    # The first prompt follows no command. Ctrl-C, a closed pager and Ctrl-Z are no errors.
    local code=${__transcript_prompted+$?}
    case $code in
      '' | 0 | 130 | 141 | 14[5-8]) __transcript_report idle ;;
      *) __transcript_report "error exit status $code" ;;
    esac
    typeset -g __transcript_prompted=1
  }

  autoload -Uz add-zsh-hook
  add-zsh-hook preexec __transcript_command
  add-zsh-hook precmd __transcript_prompt
fi

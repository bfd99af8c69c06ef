# Tells `transcript watch` when a command starts in this tmux pane, and how it ends.
# A terminal that was started from a pane inherits TMUX_PANE, so the pane's tty is checked.
if status is-interactive; and test -n "$TMUX" -a -n "$TMUX_PANE"; and command -q tmux
    and contains -- (tty) (command tmux display-message -p -t $TMUX_PANE '#{pane_tty}' 2>/dev/null)
    set -g __transcript_set (command -s tmux) -S (string split , -- $TMUX)[1] \
        set-option -p -t $TMUX_PANE @transcript-report
    set -g __transcript_generation $status_generation

    function __transcript_report
        $__transcript_set "$fish_pid $argv" >/dev/null 2>&1
    end

    function __transcript_command --on-event fish_preexec
        set -g __transcript_generation $status_generation
        __transcript_report running
    end

    function __transcript_prompt --on-event fish_prompt
        set -l code $status
        # Ctrl-Z and some builtins leave an older status. Ctrl-C and a closed pager are no errors.
        if test "$status_generation" != "$__transcript_generation"; and not contains $code 0 130 141
            __transcript_report error exit status $code
        else
            __transcript_report idle
        end
    end
end

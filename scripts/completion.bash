# shellcheck shell=bash
# Completes commands, options and help topics, all taken from the program's own help.
# For zsh, run `autoload bashcompinit && bashcompinit` first.

_coppice() {
  local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} words=
  local listed='/^\(Subcommands\|SUBCOMMANDS\|Ops\).*:$/,/^$/s/^  \([a-z_]\+\).*/\1/p'
  if ((COMP_CWORD == 1)) && [[ $word != -* ]]; then
    words=$("$program" --help | sed -n "$listed")
  elif [[ $word == -* ]]; then
    words=$("$program" "${COMP_WORDS[@]:1:COMP_CWORD>1}" --help 2>/dev/null |
      grep -oE '^ +(-[a-z],? *)?--[a-z-]+' | grep -oE -- '--[a-z-]+')
  elif [[ ${COMP_WORDS[1]} == help ]]; then
    words="statistics expressions $({ "$program" --help && "$program" run --help; } | sed -n "$listed")"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _coppice coppice

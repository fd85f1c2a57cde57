"""Shell completion, written from the parsers so that it knows every flag."""

from argparse import ArgumentParser
from collections.abc import Mapping

SHELLS = ("bash", "zsh", "fish")

_BASH = """_benchtui() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} words=
  case ${{COMP_WORDS[1]}}:$before:$word in
{cases}
  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
  [[ $COMP_CWORD = 1 && $word != -* && -n $COMPREPLY ]] && COMPREPLY+=($(compgen -f -- "$word"))
  return 0
}}
complete -o default -F _benchtui benchtui
"""
# zsh runs the script for bash, by way of its own completion system, which a bare .zshrc has not started.
_ZSH = """(( $+functions[compdef] )) || { autoload -U compinit && compinit; }
autoload -U +X bashcompinit && bashcompinit
"""


def completion_script(shell: str, parsers: Mapping[str, ArgumentParser]) -> str:
    """`parsers` are by command. That of the app, which has no name, comes last."""
    flags = {
        name: {flag: action for action in parser._actions for flag in action.option_strings if flag[1] == "-"}
        for name, parser in parsers.items()
    }
    commands = " ".join(filter(None, parsers))
    if shell == "fish":
        lines = [f"complete -c benchtui -n __fish_use_subcommand -a '{commands}'"]
        for name, own in flags.items():
            when = f"{'' if name else 'not '}__fish_seen_subcommand_from {name or commands}"
            for flag, action in own.items():
                values = f" -x -a '{' '.join(action.choices)}'" if action.choices else ""
                lines.append(f"complete -c benchtui -n '{when}' -l {flag[2:]}{values}")
        return "\n".join(lines) + "\n"
    cases = []
    for name, own in flags.items():
        choices = {flag: action.choices for flag, action in own.items() if action.choices}
        cases += [(f"{name or '*'}:{flag}:*", " ".join(values)) for flag, values in choices.items()]
        cases.append((f"{name or '*'}:*:-*", " ".join(own)))
    cases.append(("*:*benchtui:*", commands))
    script = _BASH.format(cases="\n".join(f"    {pattern}) words='{words}' ;;" for pattern, words in cases))
    return _ZSH + script if shell == "zsh" else script

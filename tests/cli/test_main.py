"""No command drops an option that is given twice."""

import pytest
from typer.main import get_command

from cameo_ops.cli.main import build_app
from cameo_ops.domain.errors import InputError
from tests.cli.test_service_commands import invoke
from tests.support.rounds import cameo


def options_below(command, path=()):
    yield from ((path, command, option) for option in command.params if option.param_type_name == "option")
    for name, inner in getattr(command, "commands", {}).items():
        yield from options_below(inner, (*path, name))


def test_every_option_of_every_command_counts_each_time_or_is_refused(home):
    root, refused, counted = get_command(build_app()), set(), set()
    for path, command, option in options_below(root):
        name = option.opts[0]
        if option.is_flag and not option.secondary_opts:
            continue
        words = [name, option.secondary_opts[0]] if option.is_flag else [name, "1", f"{name}=2"]
        if option.multiple:
            context = command.make_context("cameo", words, resilient_parsing=True)
            assert list(map(str, context.params[option.name])) == ["1", "2"]
            counted.add((*path, name))
        else:
            with pytest.raises(InputError, match=f"^{name}.* is given 2 times"):
                root.make_context("cameo", [*path, *words])
            refused.add((*path, name))
    assert {("export", "--from"), ("round", "create", "--cutoff"), ("server", "add", "--public")} <= refused
    assert {("round", "run", "--server"), ("score", "--model-ligand")} <= counted


def test_a_repeat_is_bad_input_unless_nothing_is_lost(home):
    refused = cameo("submit", "mine", ".", "--round", "a", "--round", "b", status=2)
    assert refused.stderr == "cameo: --round is given 2 times, but takes one value; give it once\n"
    assert invoke("round", "list", "--json", "--json").exit_code == 0
    with pytest.raises(InputError, match="--json is not a folder"):
        invoke("submit", "--round", "--round", "--", "--round", "--json")  # values that look like options


def test_an_extra_parameter_has_one_value(home):
    twice = ["--extra-parameter", "key=1", "--extra-parameter", "key=2"]
    with pytest.raises(InputError, match="--extra-parameter: 'key' is given twice"):
        invoke("server", "add", "mine", "--owner", "me@example.test", *twice)

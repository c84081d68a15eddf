"""The entry point. It loads only the module of the command that was asked for, and prints every failure."""

import sys


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    position = command_position(arguments)
    if arguments[position : position + 1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        # Hooks skip argparse: it is slow to import, and exits 2 on bad usage, which loops an agent.
        from ..hooks import run_hook

        return run_hook(arguments[:position] + arguments[position + 1 :], ends_process=argv is None)
    import gc
    import os

    from .parser import dispatch

    if argv is not None:
        return dispatch(arguments, position)
    # A command builds many objects and few cycles, and numpy's idle threads would only spin.
    gc.set_threshold(100_000, 50, 50)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    code = dispatch(arguments, position)
    if "numpy" in sys.modules and arguments[position] in ("search", "wrap-up"):
        # An agent is waiting, all is written, and taking the model apart would cost a tenth of the run.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    gc.freeze()
    return code


def command_position(arguments: list[str]) -> int:
    """Where the command's name stands, after any options that all commands share."""
    position = 0
    while position < len(arguments) and arguments[position].startswith("-"):
        position += 2 if arguments[position] == "--home" else 1
    return position

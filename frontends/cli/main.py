"""The entry point. It imports only what the given command needs."""

import sys


def main(argv: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    position = command_position(arguments)
    command = "".join(arguments[position : position + 1])
    if command in ("hook", "plugin-hook") and not {"-h", "--help"} & set(arguments):
        # Hooks skip argparse, which is slow to import and exits with 2 on bad usage. On exit code 2, a
        # runtime does not let the agent stop, so it would loop.
        from ..hooks import run_hook

        rest = arguments[:position] + arguments[position + 1 :]
        return run_hook(rest, ends_process=argv is None, is_plugin=command == "plugin-hook")
    import gc
    import os

    from .parser import dispatch

    if argv is not None:
        return dispatch(arguments, position)
    # Collect garbage rarely: a command creates many objects but few reference cycles.
    gc.set_threshold(100_000, 50, 50)
    # Limit numpy to one thread: more would only waste CPU time in busy waits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    code = dispatch(arguments, position)
    if "numpy" in sys.modules and arguments[position] in ("search", "wrap-up"):
        # Exit without cleanup: everything is written, and freeing the model would add 10% to the time.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)
    gc.freeze()
    return code


def command_position(arguments: list[str]) -> int:
    """Return the index of the command's name, skipping options such as `--home DIR` before it."""
    position = 0
    while position < len(arguments) and arguments[position].startswith("-"):
        position += 2 if arguments[position] == "--home" else 1
    return position

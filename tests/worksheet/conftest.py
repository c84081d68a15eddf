from sync.remotes import no_waiting_for_the_disk  # noqa: F401

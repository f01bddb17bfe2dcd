"""The operating system's limit on open files, which each connection counts toward."""

import resource


def raise_open_file_limit(wanted: int) -> int:
    """Raise the soft limit toward `wanted` and return the limit now in force. Never lowers it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return wanted
    target = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    while target > soft:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard))
        except (ValueError, OSError):
            # macOS has a ceiling below the hard limit that it reports.
            target = (target + soft) // 2
        else:
            return target
    return soft

"""Users and groups."""

import grp
import os
import pwd


def get_user() -> str:
    """The name of the user that the call acts as."""
    return pwd.getpwuid(os.getuid()).pw_name


def get_uid(user: str | None = None) -> int | None:
    """A user's number, if there is such a user."""
    try:
        return os.geteuid() if user is None else pwd.getpwnam(user).pw_uid
    except KeyError:
        return None


def get_gid(group: str | None = None) -> int | None:
    """A group's number, if there is such a group."""
    try:
        return os.getegid() if group is None else grp.getgrnam(group).gr_gid
    except KeyError:
        return None


def get_default_group(user: str) -> str:
    """The name of a user's primary group."""
    return grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name

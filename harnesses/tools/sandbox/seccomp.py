"""A system call filter for what namespaces leave open.

It refuses memory that belongs to no process or folder, and so escapes our limits; the kernel's keyrings and
virtual machine sockets, which no namespace covers; and interfaces that are only a risk here.
"""

import errno
import struct

MACHINES = {"x86_64": 0, "aarch64": 1}
_ARCHITECTURE = (0xC000003E, 0xC00000B7)
_SOCKET = (41, 198)
_REFUSED = {
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
_X32_CALLS = 0x40000000
_AF_VSOCK = 40

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _FIRST_ARGUMENT_AT = 0, 4, 16
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
_REFUSE = (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS)  # programs then fall back, as on an older kernel


def program(machine: str) -> bytes:
    """Classic BPF. A step is its code, how many steps to skip if true and if false, and its value."""
    column = MACHINES[machine]
    steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, _ARCHITECTURE[column]), _REFUSE]
    steps += [(_LOAD, 0, 0, _NUMBER_AT), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _REFUSE]
    for numbers in _REFUSED.values():
        steps += [(_IF_EQUAL, 0, 1, numbers[column]), _REFUSE]
    steps += [(_IF_EQUAL, 1, 0, _SOCKET[column]), _ALLOW]
    steps += [(_LOAD, 0, 0, _FIRST_ARGUMENT_AT), (_IF_EQUAL, 0, 1, _AF_VSOCK), _REFUSE, _ALLOW]
    return b"".join(struct.pack("HBBI", *step) for step in steps)

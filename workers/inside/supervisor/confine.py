"""Gives up every privilege, for the supervisor and all that it starts."""

import ctypes
import errno
import os
import resource
import struct

APP_ID = 1000
NOBODY = 65534
CLONE_NEWUSER = 0x10000000
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38

# Numbers on x86-64 and on arm64.
DENIED = {
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "mount": (165, 40),
    "umount2": (166, 39),
    "pivot_root": (155, 41),
    "chroot": (161, 51),
    "unshare": (272, 97),
    "setns": (308, 268),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "kexec_load": (246, 104),
    "init_module": (175, 105),
    "finit_module": (313, 273),
    "open_by_handle_at": (304, 265),
    "syslog": (103, 116),
    "io_uring_setup": (425, 425),
    "open_tree": (428, 428),
    "move_mount": (429, 429),
    "fsopen": (430, 430),
    "clone3": (435, 435),
}
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
CLONE = (56, 220)
SOCKET = (41, 198)
AF_VSOCK = 40

_libc = ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, first: int, second: int = 0) -> bool:
    return bool(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))) == 0)


def confine(*, become_nobody: bool, tasks: int, memory: int, file_size: int) -> bool:
    """Returns whether the seccomp filter is in place."""
    if become_nobody:
        # The kernel exempts root from the limit on processes.
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        _prctl(PR_SET_PDEATHSIG, 9)
    own_namespace = _enter_user_namespace()
    if os.getuid() == 0:
        raise PermissionError("the container could not give up root")
    _libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24))
    limits = {resource.RLIMIT_DATA: memory, resource.RLIMIT_FSIZE: file_size, resource.RLIMIT_CORE: 0}
    if own_namespace:
        limits[resource.RLIMIT_NPROC] = tasks
    for name, value in limits.items():
        ceiling = resource.getrlimit(name)[1]
        value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
        resource.setrlimit(name, (value, value))
    # The app has our user id. This keeps it out of our memory and our pipes.
    _prctl(PR_SET_DUMPABLE, 0)
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    return _filter_system_calls()


def _enter_user_namespace() -> bool:
    """A namespace of its own makes the kernel count this container's processes apart from the user's others."""
    uid, gid = os.getuid(), os.getgid()
    _prctl(PR_SET_DUMPABLE, 1)
    if _libc.unshare(CLONE_NEWUSER) != 0:
        return False
    for name, text in (("setgroups", "deny"), ("uid_map", f"{APP_ID} {uid} 1"), ("gid_map", f"{APP_ID} {gid} 1")):
        with open(f"/proc/self/{name}", "wb") as file:
            file.write(text.encode())
    return True


def _filter_system_calls() -> bool:
    if os.uname().machine not in ARCHITECTURES:
        return False
    column, audit_arch = ARCHITECTURES[os.uname().machine]
    load, equals, at_least, has_bits, give = 0x20, 0x15, 0x35, 0x45, 0x06
    # ENOSYS makes libc and libuv fall back from clone3 and io_uring.
    allow, deny = (give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x50000 | errno.ENOSYS)
    program = [(load, 0, 0, 4), (equals, 1, 0, audit_arch), deny, (load, 0, 0, 0), (at_least, 0, 1, 0x40000000), deny]
    for numbers in DENIED.values():
        program += [(equals, 0, 1, numbers[column]), deny]
    for numbers, test, value in ((CLONE, has_bits, CLONE_NEWUSER), (SOCKET, equals, AF_VSOCK)):
        program += [(equals, 0, 4, numbers[column]), (load, 0, 0, 16), (test, 0, 1, value), deny, allow]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    return _prctl(PR_SET_SECCOMP, 2, ctypes.addressof(header))

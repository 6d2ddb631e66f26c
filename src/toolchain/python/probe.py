"""Prints what kernelwheel needs to know about this interpreter, as name=value lines."""

import os
import sys

# With -c the working folder comes first, and its modules could hide the standard ones.
sys.path[:] = [entry for entry in sys.path if entry]


def main() -> None:
    import sysconfig

    system = os.uname()
    version = ".".join(str(number) for number in sys.version_info[:3])
    facts = {
        "executable": sys.executable,
        "base_executable": getattr(sys, "_base_executable", sys.executable),
        "prefix": sys.prefix,
        "site_packages": sysconfig.get_path("platlib"),
        "include": sysconfig.get_path("include"),
        "free_threaded": "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "",
        # The rest are the marker variables of PEP 508.
        "implementation_name": sys.implementation.name,
        "implementation_version": version,
        "os_name": os.name,
        "platform_machine": system.machine,
        "platform_python_implementation": "CPython",
        "platform_release": system.release,
        "platform_system": system.sysname,
        "python_full_version": version,
        "python_version": version.rsplit(".", 1)[0],
        "sys_platform": sys.platform,
    }
    for name, value in [*facts.items(), *(("path", entry) for entry in sys.path)]:
        sys.stdout.buffer.write(os.fsencode(f"{name}={value}\n"))


main()

"""A real Slurm with two nodes, on the loopback of its own network namespace.

It has its own munge key, socket and config, and its own process namespace, so that all of it ends
with its first process. That needs root.
"""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"

CONFIG = """
ClusterName=lab
SlurmctldHost=lab(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool-%n
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd-%n.pid
SlurmctldLogFile={0}/slurmctld.log
SlurmdLogFile={0}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
ReturnToService=2
KillWait=2
NodeName=one NodeHostname=lab NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=16000
NodeName=two NodeHostname=lab NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=16000
PartitionName=build Nodes=one,two Default=YES State=UP
"""

# Slurm resolves names only on a machine that has an address besides 127.0.0.1.
START = """
set -e
hostname lab
ip link set lo up
ip address add 127.0.0.2/8 dev lo
munged --foreground --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" \
  --pid-file="$PWD/munge.pid" --seed-file="$PWD/munge.seed" &
until [ -S munge.socket ]; do kill -0 $!; sleep 0.05; done
slurmctld -D &
slurmd -D -N one &
slurmd -D -N two &
touch started
read -r _
"""


def wait_until(condition, explain=lambda: ""):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.1)
    return value


class Slurm:
    def __init__(self, folder, holder):
        self.folder = folder
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.namespaces = f"/proc/{holder.pid}/ns"
        # Put before a command, this runs it on the cluster's network, under the same process id.
        self.enter = ["nsenter", f"--net={self.namespaces}/net", f"--uts={self.namespaces}/uts"]

    def run(self, *command):
        env = {"PATH": PATH, **self.variables}
        return subprocess.check_output([*self.enter, *command], env=env, text=True)

    def jobs(self):
        """The states of those that wait or run."""
        return sorted(self.run("squeue", "--noheader", "--array", "--format=%T").split())

    def kill(self, pid, signal="KILL"):
        """By its id as the jobs and the daemons see it."""
        enter = ["nsenter", f"--pid={self.namespaces}/pid_for_children"]
        self.run(*enter, "sh", "-c", f"kill -s {signal} {int(pid)}")


@contextmanager
def running_slurm():
    # Short, as it holds sockets.
    folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
    (folder / "slurm.conf").write_text(CONFIG.format(folder))
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    for name in ["state", "spool-one", "spool-two"]:
        (folder / name).mkdir()
    unshare = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
    with open(folder / "daemons.log", "w") as log:
        holder = subprocess.Popen(
            [*unshare, "bash", "-c", START],
            cwd=folder,
            env={"PATH": PATH, "SLURM_CONF": str(folder / "slurm.conf")},
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        )
    explain = (folder / "daemons.log").read_text
    try:
        wait_until(lambda: (folder / "started").exists() or holder.poll() is not None, explain)
        assert holder.poll() is None, explain()
        slurm = Slurm(folder, holder)
        wait_until(
            lambda: slurm.run("sinfo", "-hN", "--format=%t").split() == ["idle"] * 2, explain
        )
        yield slurm
    finally:
        holder.stdin.close()
        holder.wait()
        shutil.rmtree(folder)

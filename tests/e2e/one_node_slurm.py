"""A real Slurm of one node, on loopback, with all its files in one folder."""

import contextlib
import getpass
import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support import COPPICE, LOCAL_MPI

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TmpFS={folder}
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
NodeName={host} NodeAddr=127.0.0.1 CPUs=32
PartitionName=main Nodes={host} Default=YES State=UP
PartitionName=night Nodes={host} State=UP
"""
# Slurm resolves its host only if there is an address besides 127.0.0.1.
PRIVATE_NETWORK = "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo up && exec cat"
ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT")


class CannotStart(Exception):
    pass


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return outcome


def free_ports(count):
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


class Slurm(contextlib.ExitStack):
    def start(self):
        # Not below pytest's folder: the path of a socket must be short.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        self.folder.chmod(0o755)
        # Nothing may lead to a real cluster that the tests happen to run on.
        foreign = re.compile("SLURM|SBATCH|SRUN|SQUEUE|SCANCEL|SINFO|PMI|COPPICE")
        self.env = {key: value for key, value in os.environ.items() if not foreign.match(key)}
        self.env |= LOCAL_MPI | {
            "SLURM_CONF": str(self.folder / "slurm.conf"),
            "PATH": os.environ["PATH"] + ":/usr/sbin",
            "COPPICE": COPPICE,
            "OMPI_MCA_oob_tcp_if_include": "lo",
        }
        for program in ("mungekey", "munged", "slurmctld", "slurmd", "sbatch"):
            if not shutil.which(program, path=self.env["PATH"]):
                raise CannotStart(f"there is no {program}")
        self.prefix = self.enter_private_network()
        (self.folder / "spool").mkdir()
        (self.folder / "state").mkdir()
        host, user = socket.gethostname().split(".")[0], getpass.getuser()
        (self.folder / "slurm.conf").write_text(
            CONFIGURATION.format(host=host, user=user, folder=self.folder, ports=free_ports(2))
        )
        self.run("mungekey", "--create", "--keyfile", self.folder / "key")
        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        places = [f"--{option}={self.folder / name}" for option, name in files.items()]
        self.daemon("munged", "--foreground", "--force", "--origin=127.0.0.1", *places)
        wait_until((self.folder / "munge").exists, 20)
        self.daemon("slurmctld", "-D")
        wait_until(lambda: "as primary controller" in (self.folder / "log").read_text(), 10)
        self.daemon("slurmd", "-D")
        if not wait_until(lambda: "idle" in self.run("sinfo", check=False).stdout, 40):
            raise CannotStart("the node is not up:\n" + (self.folder / "log").read_text()[-2000:])
        self.callback(self.cancel_all)

    def enter_private_network(self):
        """Launchers listen on every address, so they get a network of their own if that may be."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = ["unshare", "--net", "sh", "-c", PRIVATE_NETWORK]
        holder = self.enter_context(subprocess.Popen(command, env=self.env, **pipes))
        return ["nsenter", f"--net=/proc/{holder.pid}/ns/net"] if holder.stdout.readline() else []

    def daemon(self, *words):
        with open(self.folder / "log", "a") as log:
            process = subprocess.Popen([*self.prefix, *words], env=self.env, stdout=log, stderr=log)

        @self.callback
        def stop():
            process.terminate()
            if not wait_until(lambda: process.poll() is not None, 20):
                process.kill()

    def run(self, *words, check=True, env=None, **options):
        done = subprocess.run(
            [*self.prefix, *map(str, words)],
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def job(self, id):
        """What Slurm says of a job, such as JobState and NumTasks."""
        return dict(re.findall(r"(\S+?)=(\S*)", self.run("scontrol", "show", "job", id).stdout))

    def wait(self, id):
        """The job's exit status; its state if that is all there is."""
        assert wait_until(lambda: self.job(id)["JobState"] in ENDED, 240), self.job(id)
        job = self.job(id)
        has_exited = job["JobState"] in ("COMPLETED", "FAILED") and job["ExitCode"].endswith(":0")
        return int(job["ExitCode"][:-2]) if has_exited else job["JobState"]

    def queued(self, *options):
        return self.run("squeue", "--noheader", "--format=%i", *options).stdout.split()

    def cancel_all(self):
        if jobs := self.queued():
            self.run("scancel", *(job.split("_")[0] for job in jobs), check=False)
            wait_until(lambda: not self.queued(), 60)

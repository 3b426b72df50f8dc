#!/usr/bin/env bash
# Usage: unshare --net --mount --pid --fork --mount-proc private_slurm.sh FOLDER COMMAND...
# Runs COMMAND against a one-node SLURM that has only loopback and keeps its state in FOLDER.
# The daemons end with the namespace.
set -euo pipefail
state=$1
shift
host=$(hostname -s)

ip link set lo up
ip address add 127.0.0.2/8 dev lo  # name look-ups fail if 127.0.0.1 is the only address
mkdir -p "$state"/{etc,controller,node}
cat >"$state/etc/slurm.conf" <<CONF
ClusterName=private
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/completed.txt
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000 State=UNKNOWN
PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
mount --bind "$state/etc" /etc/slurm  # the job-step plugin drops SLURM_CONF

(umask 077 && head -c 1024 /dev/urandom >"$state/munge.key")
munged --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
    --pid-file "$state/munge.pid" --log-file "$state/munge.log" --seed-file "$state/munge.seed"
slurmctld
slurmd
for _ in {1..60}; do
    [ "$(sinfo --noheader --format=%T)" = idle ] && break
    sleep 0.5
done

timeout -k 10 1200 "$@"

# Starts a trial's PostgreSQL on the volume at /data, with the password in PGPASSWORD.
set -euo pipefail
export PATH=/opt/toolchain/postgres/bin:$PATH
if [ ! -d /data/cluster ]; then
  # Made aside, so that a kill leaves no half-made cluster.
  rm -rf /data/new
  initdb -D /data/new -U proofpod -A scram-sha-256 -E UTF8 --pwfile=<(printf '%s\n' "$PGPASSWORD")
  echo 'host all all all scram-sha-256' >>/data/new/pg_hba.conf
  mv /data/new /data/cluster
fi
# Kubernetes opens a volume to its group at each mount, which PostgreSQL refuses.
chmod 700 /data/cluster
exec postgres -D /data/cluster -k /tmp -c 'listen_addresses=*' -c max_connections=200 "$@"

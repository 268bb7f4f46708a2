"""How long a cluster's processes wait for each other, and for Kafka."""

# How often a worker looks in the archive for work that no message told it of.
SWEEP_SECONDS = 5.0
# The time limit for one short exchange of requests with Kafka.
REQUEST_SECONDS = 10
# How old a client's list of brokers and partitions may be.
METADATA_SECONDS = 10
COMMIT_SECONDS = 1.0
HEARTBEATS_PER_SESSION = 10
# Longer than any role holds up a rebalance.
REBALANCE_SECONDS = 60
# No consumer waits for a job between polls, so one that is silent for this long has hung.
POLL_LIMIT_SECONDS = 120
# Long enough for a new ingest worker to join the group and the broadcast. Both read meanwhile.
HANDOVER_SECONDS = 20.0

"""What the processes of a cluster tell each other: orders in the archive, and Kafka messages."""

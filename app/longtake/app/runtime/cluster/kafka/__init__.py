"""The Kafka clients: connection settings, topics, the producer and the consumers."""

"""What all windowed stages share: the protocol that they implement, and their reduction."""

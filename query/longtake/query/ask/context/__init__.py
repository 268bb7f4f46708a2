"""What every step of a question works with: its footage, budget, model calls and findings."""

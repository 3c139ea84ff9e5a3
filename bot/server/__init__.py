"""What only `threadcrew serve` does: the durable queue, leases, platform connections and upkeep."""

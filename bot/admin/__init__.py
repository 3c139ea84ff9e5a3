"""What stands behind the admins' commands: versions, caps, trials, learning and the audit trail."""

"""What people look at a system with: doctor, acceptance tests, report, live view and bench."""

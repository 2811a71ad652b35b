"""Games with agents in the other seats, and other libraries' agents in ours."""

"""Open Sound Control: output in several profiles, and input at the control port.

Output runs `Reading` → `OscFrame` → a profile's encoder → datagrams → `OscSender`, and only the
last step does I/O. A new profile is a module with a `PROFILE`, and its name in `profiles.PROFILES`.
"""

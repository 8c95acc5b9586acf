//! Simulated radio channels, devices and attackers.

//! The default method: a statistical profile of each device.

//! Whole reconcilers side by side under a paused clock, with the default timers.

mod api_server;
mod installation;
mod rotation;
mod takeover;

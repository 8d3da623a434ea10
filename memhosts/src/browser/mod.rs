//! The browser extension's message protocol, and the files that register it and `memhooks` with a browser.

mod message;
mod setup;
mod windows;

pub use self::message::{
    MAX_MESSAGE_BYTES, MessageError, Request, SpaceSelection, encode_frame, parse_message_length,
    parse_request, sanitize_page_url,
};
pub(crate) use self::setup::{ExtensionPaths, parse_launcher_arguments};
pub(crate) use self::windows::RegistryKey;

/// The extension's source files: each `/`-separated relative path and its text.
pub type ExtensionSources<'a> = &'a [(&'a str, &'a str)];

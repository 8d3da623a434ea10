//! Prompt analysis: authorship, persistent requests and rule authorization.

mod authorization;
mod authorship;
mod injected;
mod request;
mod task_instruction;

pub use authorization::is_rule_requested;
pub use authorship::is_generated_prompt;
pub use injected::extract_typed_text;
pub use request::find_persistent_request;

//! Model download and embedding of pending memories, with progress bars.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use memcore::{Models, Vault};

use crate::{DirectoryOptions, format_error, print_note};

const RETRY_DELAY: Duration = Duration::from_secs(300);

/// Returns false if `HF_HUB_OFFLINE` disables downloads.
pub(crate) fn is_download_allowed() -> bool {
    let offline = std::env::var("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase();
    !["1", "true", "yes", "on"].contains(&offline.as_str())
}

/// Creates a progress bar on standard error, hidden unless that is a terminal.
/// `count_template` is the indicatif template for the counts.
pub fn create_progress_bar(action: &str, count_template: &str, total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{msg}} {{bar:30.cyan/dim}} {count_template}, {{eta}} left"));
    let style = style.expect("the template is valid").progress_chars("━╸━");
    ProgressBar::new(total).with_style(style).with_message(action.to_owned())
}

/// Downloads the model `name` unless a valid copy is installed.
pub fn fetch_model(models: &Models, name: &str) -> anyhow::Result<()> {
    if models.load(name).is_ok() {
        return Ok(());
    }
    anyhow::ensure!(
        is_download_allowed(),
        "{name} is not installed, and HF_HUB_OFFLINE forbids downloading it"
    );
    print_note(format_args!("fetching the model {name} from huggingface.co, once"));
    let bar = create_progress_bar("Downloading", "{bytes}/{total_bytes}", 0);
    let fetch_result = models.fetch(name, &mut |completed_count, total| {
        bar.set_length(total.unwrap_or(completed_count));
        bar.set_position(completed_count);
    });
    bar.finish_and_clear();
    Ok(fetch_result?)
}

/// Downloads the vault's model on first use. A failure only prints a note: keyword search still works.
/// After a failed download, no other is attempted for `RETRY_DELAY`.
pub fn fetch_model_if_missing(vault: &Vault, directories: &DirectoryOptions) -> anyhow::Result<()> {
    let (name, models) = (vault.get_model_name()?, directories.get_models()?);
    let Err(load_error) = models.load(&name) else { return Ok(()) };
    let failure_marker = directories.get_models_directory()?.join("last-failed-fetch");
    let since_failure = failure_marker
        .metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
        .and_then(|time| time.elapsed().ok());
    let fetch_result = if is_download_allowed() && since_failure.is_none_or(|elapsed| elapsed > RETRY_DELAY) {
        fetch_model(&models, &name).inspect_err(|_| _ = std::fs::write(&failure_marker, "\n"))
    } else {
        Err(load_error.into())
    };
    if let Err(error) = fetch_result {
        print_note(format_args!(
            "{}; search is by keyword alone until `memvault model fetch` succeeds",
            format_error(&error)
        ));
    }
    Ok(())
}

/// Calls [`embed_with_progress`] with a progress bar.
pub fn embed_pending_memories(vault: &Vault) -> anyhow::Result<()> {
    let mut bar = None;
    embed_with_progress(vault, |completed_count, total_count| {
        bar.get_or_insert_with(|| create_progress_bar("Embedding", "{human_pos}/{human_len}", total_count))
            .set_position(completed_count)
    })?;
    bar.iter().for_each(ProgressBar::finish_and_clear);
    Ok(())
}

/// Embeds all memories without an embedding. Each batch is committed, so interruption is safe.
/// `on_progress` receives the completed and the total count after each batch.
pub fn embed_with_progress(vault: &Vault, mut on_progress: impl FnMut(u64, u64)) -> anyhow::Result<()> {
    let mut batch_count = vault.embed_pending_batch()?;
    if batch_count == 0 {
        return Ok(());
    }
    let (mut completed_count, total_count) = (0, batch_count + vault.get_model_status()?.pending_count);
    while batch_count > 0 {
        completed_count += batch_count;
        on_progress(completed_count as u64, total_count as u64);
        batch_count = vault.embed_pending_batch()?;
    }
    vault.update_index()?;
    Ok(())
}

//! Shows the events of an import on standard error.

use indicatif::{ProgressBar, ProgressStyle};
use memcli::create_progress_bar;
use memimport::{ImportEvent, ImportStage};

/// Returns a callback that draws a progress bar for each stage, and prints errors above it.
pub fn create_event_printer() -> impl FnMut(ImportEvent<'_>) {
    let mut bar: Option<ProgressBar> = None;
    move |event| match event {
        ImportEvent::Progress { stage, completed, total } => {
            bar.get_or_insert_with(|| create_stage_bar(stage, total.unwrap_or(0))).set_position(completed)
        }
        ImportEvent::StageFinished => bar.take().iter().for_each(ProgressBar::finish_and_clear),
        ImportEvent::ItemFailed(error) => match &bar {
            Some(bar) => bar.suspend(|| memcli::print_error(error)),
            None => memcli::print_error(error),
        },
        ImportEvent::Warning(error) => memcli::print_note(memcli::format_error(error)),
        _ => {}
    }
}

fn create_stage_bar(stage: ImportStage, total: u64) -> ProgressBar {
    match stage {
        ImportStage::MemoryLines => create_progress_bar("Importing", "{percent}%", total),
        ImportStage::Embedding => create_progress_bar("Embedding", "{human_pos}/{human_len}", total),
        ImportStage::Transcripts => create_progress_bar("Reading", "{bytes}/{total_bytes}", total),
        ImportStage::ChatExport => {
            let style = ProgressStyle::with_template("Reading {spinner} {human_pos} conversations");
            ProgressBar::no_length().with_style(style.expect("the template is valid"))
        }
        _ => create_progress_bar("Reading", "{percent}%", total),
    }
}

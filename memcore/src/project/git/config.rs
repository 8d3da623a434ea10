//! The URL that a repository fetches from, as git's configuration defines it.

use std::path::Path;

use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source};

use super::Repository;

/// The URL of a repository's own remote.
pub(in crate::project) struct RemoteUrl {
    /// The value of `remote.NAME.url`.
    pub configured: String,
    /// That value after `url.BASE.insteadOf`.
    pub rewritten: String,
}

pub(super) fn read_local_config(common_directory: &Path) -> Option<File> {
    File::from_path_no_includes(common_directory.join("config"), Source::Local).ok()
}

impl Repository {
    /// The URL of `origin`, or of the only remote unless that is named `upstream` or `template`.
    ///
    /// Without `home_directory`, only the repository's own configuration is read.
    pub(in crate::project) fn read_remote_url(&self, home_directory: Option<&Path>) -> Option<RemoteUrl> {
        let config =
            self.read_config(home_directory).or_else(|| read_local_config(&self.common_directory))?;
        let remotes: Vec<(String, String)> = list_values(&config, "remote", "url").collect();
        let find_only_remote = || {
            remotes.first().filter(|(name, _)| {
                name != "upstream" && name != "template" && remotes.iter().all(|(other, _)| other == name)
            })
        };
        let (_, configured) = remotes.iter().find(|(name, _)| name == "origin").or_else(find_only_remote)?;
        // The longest prefix wins, and of equal prefixes the first.
        let rewritten = list_values(&config, "url", "insteadOf")
            .filter_map(|(base, prefix)| Some((base, configured.strip_prefix(&prefix)?)))
            .min_by_key(|(_, rest)| rest.len())
            .map_or_else(|| configured.clone(), |(base, rest)| base + rest);
        Some(RemoteUrl { configured: configured.clone(), rewritten })
    }

    /// Every level, with includes. `File::from_git_dir` would start git to locate its installation.
    fn read_config(&self, home_directory: Option<&Path>) -> Option<File> {
        let mut read_variable = |name: &str| match name {
            "HOME" => home_directory.map(Into::into),
            _ => std::env::var_os(name),
        };
        let outer_sources = [Source::System, Source::Git, Source::User]
            .into_iter()
            // On Windows, locating the system file starts git too.
            .filter(|source| home_directory.is_some() && (cfg!(unix) || *source != Source::System))
            .filter_map(|source| Some((source, source.storage_location(&mut read_variable)?)));
        let repository_sources = [
            (Source::Local, self.common_directory.join("config")),
            (Source::Worktree, self.git_directory.join("config.worktree")),
        ];
        let files = outer_sources.chain(repository_sources).filter(|(_, path)| path.is_file());
        let mut options = init::Options {
            includes: includes::Options::follow_without_conditional(home_directory),
            lossy: true,
            ignore_io_errors: true,
        };
        options.includes.conditional.git_dir = Some(&self.git_directory);
        options.includes.conditional.current_dir = Some(&self.common_directory);
        let metadata = files.map(|(source, path)| Metadata::from(source).at(path));
        let mut config = File::from_paths_metadata(metadata, options).ok()??;
        if let Some(overrides) = home_directory.and_then(|_| File::from_env(options).ok()?) {
            config.append(overrides).ok()?;
        }
        Some(config)
    }
}

/// Each value of `SECTION.SUBSECTION.KEY`, with its subsection.
fn list_values(config: &File, section_name: &str, key: &str) -> impl Iterator<Item = (String, String)> {
    config.sections_by_name(section_name).into_iter().flatten().flat_map(move |section| {
        let subsection = section.header().subsection_name().map_or_default(ToString::to_string);
        section.values(key).into_iter().map(move |value| (subsection.clone(), value.to_string()))
    })
}

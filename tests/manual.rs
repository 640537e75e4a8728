//! Keeps the manual's links whole.

use std::path::{Path, PathBuf};

use regex::bytes::Regex;

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [root.to_owned(), root.join("docs")];
    let files = folders.iter().flat_map(|folder| folder.read_dir().unwrap());
    files
        .map(|entry| entry.unwrap().path())
        .filter(|file| file.extension().is_some_and(|ending| ending == "md"))
        .collect()
}

/// What the first group of `pattern` matches in a page.
fn found_in(page: &Path, pattern: &str) -> Vec<String> {
    let (pattern, text) = (Regex::new(pattern).unwrap(), std::fs::read(page).unwrap());
    let found = pattern.captures_iter(&text);
    found
        .map(|groups| String::from_utf8(groups[1].to_vec()).unwrap())
        .collect()
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    anchor
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let (mut count, mut broken) = (0, Vec::new());
    for page in pages() {
        for link in found_in(&page, r"(?-u)\]\(([^):]+)\)") {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            let headings = || found_in(&target, r"(?m-u)^#+ (.*)$");
            let is_whole = target.exists()
                && (anchor.is_empty() || headings().iter().any(|one| anchor_of(one) == anchor));
            count += 1;
            broken.extend((!is_whole).then(|| format!("{}: {link}", page.display())));
        }
    }
    assert!(count > 100, "only {count} links were found");
    assert!(broken.is_empty(), "{broken:#?}");
}

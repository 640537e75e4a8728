//! `--old`, where several objects have one name.

use super::*;

fn cluster(size: &str) -> String {
    format!(
        "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata:\n  name: pg\nspec:\n  storage:\n    size: {size}\n"
    )
}

/// Each file is written as its path and its sizes, such as `old/a.yaml=1Gi,2Gi`.
fn tree(files: &str) -> Folder {
    files
        .split_whitespace()
        .fold(Folder::new(), |folder, file| {
            let (path, sizes) = file.split_once('=').unwrap();
            folder.with(
                path,
                Vec::from_iter(sizes.split(',').map(cluster)).join("---\n"),
            )
        })
}

#[test]
fn a_shrink_is_found_whatever_another_folder_holds() {
    for staging in ["1Gi", "50Gi", "900Gi"] {
        let folder = tree(&format!(
            "old/prod/pg.yaml=100Gi old/staging/pg.yaml={staging} new/prod/pg.yaml=50Gi new/staging/pg.yaml={staging}"
        ));
        for args in [
            "new --old old",
            "new/prod --old old",
            "new/prod/pg.yaml --old old",
            "new/staging new/prod --old old/prod --old old/staging",
        ] {
            folder.check(args).assert(1, "from 100Gi to 50Gi");
        }
        for args in [
            "new/staging/pg.yaml --old old",
            "new/staging --old old/staging",
        ] {
            folder.check(args).assert(0, "1 compared");
        }
        let mut inside = folder.command("check . --old ../../old");
        Run::of(inside.current_dir(folder.0.path().join("new/prod")))
            .assert(1, "from 100Gi to 50Gi");
    }
}

#[test]
fn equal_trees_pass() {
    let files = "R/pg.yaml=1Gi R/b.yaml=2Gi R/new/pg.yaml=3Gi R/old/pg.yaml=4Gi R/a/db/pg.yaml=5Gi R/b/db/pg.yaml=6Gi R/db/pg.yaml=9Gi,8Gi,7Gi";
    let folder = tree(
        &["old", "new"]
            .map(|root| files.replace('R', root))
            .join(" "),
    );
    for args in ["new --old old", "old --old new", "new --old new"] {
        folder
            .check(args)
            .assert(0, "0 errors, 0 warnings; 9 compared");
    }
}

#[test]
fn a_moved_file_pairs_with_what_is_left_and_a_new_folder_with_nothing() {
    tree("old/a/pg.yaml=9Gi new/b/db.yaml=5Gi")
        .check("new --old old")
        .assert(1, "from 9Gi to 5Gi");
    tree("old/a/pg.yaml=9Gi old/b/pg.yaml=1Gi new/c/pg.yaml=5Gi new/b/pg.yaml=1Gi")
        .check("new --old old")
        .assert(1, "from 9Gi to 5Gi");
    tree("old/prod/pg.yaml=9Gi new/prod/pg.yaml=9Gi new/dev/pg.yaml=1Gi")
        .check("new --old old")
        .assert(0, "1 compared");
}

#[test]
fn a_tie_that_matters_names_both_files() {
    let run = tree("old/a/pg.yaml=9Gi old/b/pg.yaml=1Gi new/c/pg.yaml=5Gi").check("new --old old");
    run.assert(2, "was old/a/pg.yaml:1 or old/b/pg.yaml:1;");
    run.assert(2, "1 could not be compared");
    tree("old/pg.yaml=5Gi new/a/pg.yaml=9Gi new/b/pg.yaml=1Gi")
        .check("new --old old")
        .assert(2, "old/pg.yaml:1 became this object or new/b/pg.yaml:1;");
    tree("old/pg.yaml=5Gi new/pg.yaml=5Gi,1Gi")
        .check("new --old old")
        .assert(2, "cannot tell");
    tree("old/a/pg.yaml=9Gi old/b/pg.yaml=9Gi new/c/pg.yaml=5Gi")
        .check("new --old old")
        .assert(1, "from 9Gi to 5Gi");
}

#[test]
fn namespaces_tell_the_objects_of_one_file_apart() {
    let live =
        [("shop", "9Gi"), ("ads", "1Gi")].map(|(name, size)| in_namespace(&cluster(size), name));
    let folder = tree("bare=5Gi")
        .with("live", live.join("---\n"))
        .with("shop", in_namespace(&cluster("5Gi"), "shop"));
    folder.check("shop --old live").assert(1, "from 9Gi to 5Gi");
    folder
        .check("bare --old live")
        .assert(2, "was live:1 or live:10;");
    let input = File::open(folder.0.path().join("shop")).unwrap();
    Run::of(folder.command("check - --old live").stdin(input)).assert(1, "from 9Gi to 5Gi");
}

from proofpod.sandboxes.conda import drop_copied_packages


def test_only_packages_whose_files_are_mostly_linked_stay_in_the_cache(tmp_path):
    for name, linked in (("linked", "large"), ("copied", "small")):
        package = tmp_path / "packages" / name
        package.mkdir(parents=True)
        (package / "large").write_bytes(bytes(100))
        (package / "small").write_bytes(bytes(10))
        (tmp_path / f"installed-{name}").hardlink_to(package / linked)
    drop_copied_packages(tmp_path)
    assert [path.name for path in (tmp_path / "packages").iterdir()] == ["linked"]
    assert (tmp_path / "installed-copied").read_bytes() == bytes(10)

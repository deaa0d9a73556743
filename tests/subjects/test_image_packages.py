import json

import pytest

from proofpod.model.artifact import Subject
from proofpod.model.errors import SubjectUnavailableError
from proofpod.subjects.image_packages import MAX_PACKAGES, image_packages
from proofpod.subjects.installed import Installed
from proofpod.subjects.sbom import bill_of_materials
from tests.support.trees import write_tree

DPKG = """\
Package: libc6
Status: install ok installed
Version: 2.36-9
Description: The C library
 Version: 0

Package: removed
Status: deinstall ok config-files
Version: 1
"""


def purls(root):
    subject = Subject(source="oci:a", purl="pkg:oci/a", name="a", version="1", digest="sha256:" + "0" * 64)
    sbom = json.loads(bill_of_materials(subject, Installed("a", "1", root, packages=image_packages(root))))
    return sorted(component["purl"] for component in sbom.get("components", []))


def test_each_kind_of_record_is_listed(tmp_path):
    files = {
        "usr/lib/os-release": 'NAME="Ubuntu"\nID=ubuntu\n',
        "var/lib/dpkg/status": DPKG,
        "var/lib/dpkg/status.d/tzdata": "Package: tzdata\r\nVersion: 2024a\r\n",
        "app/node_modules/@scope/tool/package.json": '{"name": "@scope/tool", "version": "2.0.0"}',
        "app/node_modules/twin/package.json": '{"name": "twin", "version": "1.0"}',
        "app/node_modules/twin/test/package.json": '{"name": "sample", "version": "1.0"}',
        "venv/lib/python3.12/site-packages/twin-1.0.dist-info/METADATA": "Name: Twin\nVersion: 1.0\n",
        "usr/lib/python3/dist-packages/old.egg-info": "Name: old\nVersion: 3\n",
    }
    assert purls(write_tree(tmp_path, files)) == [
        "pkg:deb/ubuntu/libc6@2.36-9",
        "pkg:deb/ubuntu/tzdata@2024a",
        "pkg:npm/%40scope/tool@2.0.0",
        "pkg:npm/twin@1.0",
        "pkg:pypi/old@3",
        "pkg:pypi/twin@1.0",
    ]


def test_alpine_packages_are_listed(tmp_path):
    write_tree(tmp_path, {"lib/apk/db/installed": "P:musl\nV:1.2.5-r0\nL:MIT\n\nP:zlib\nV:1.3-r1\n\n"})
    assert purls(tmp_path) == ["pkg:apk/alpine/musl@1.2.5-r0", "pkg:apk/alpine/zlib@1.3-r1"]


def test_a_broken_record_and_a_link_to_the_host_list_nothing(tmp_path):
    write_tree(tmp_path, {"host/dpkg/status": DPKG, "image/node_modules/a/package.json": "{", "image/var/a": ""})
    (tmp_path / "image/var/lib").symlink_to(tmp_path / "host")
    assert purls(tmp_path / "image") == []


def test_too_many_packages_are_refused(tmp_path):
    write_tree(tmp_path, {"lib/apk/db/installed": "".join(f"P:p{n}\n\n" for n in range(MAX_PACKAGES + 1))})
    with pytest.raises(SubjectUnavailableError, match="limit of 10,000 packages"):
        image_packages(tmp_path)

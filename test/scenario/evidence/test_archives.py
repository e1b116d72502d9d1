"""An export in a tar file: as people pack it, and as it must not be packed."""

import gzip
import shutil
import subprocess
import tarfile

import pytest
from harness import cordon
from harness.archives import END, member
from harness.programs import run_program
from harness.signing import reason, served_key

pytestmark = pytest.mark.sqlite


class Packed:
    """A signed export with content, and the archives that a test makes of it."""

    def __init__(self, proxy, scratch):
        run = proxy.create_run(agents=["a", "b"], edges=[["b", "a"]], keep={"days": 1})
        run.send("a", "b").expect(403)
        run.seal()
        self.folder, self.path, self.key = scratch / "run", scratch / "run.tar", served_key(proxy)
        proxy.offline("export", run.id, "--out", self.folder, "--with-content")
        paths = sorted(path for path in self.folder.rglob("*") if path.is_file())
        self.files = {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    def members(self, root="run/", changes=None, **how):
        files = self.files | (changes or {})
        return b"".join(member(root + n, d, **how) for n, d in files.items() if d is not None)

    def reason(self, data):
        self.path.write_bytes(data)
        return reason(self.path, "--key", self.key)

    def refusal(self, data):
        self.path.write_bytes(data)
        done = run_program("cordon-verify", self.path, "--key", self.key)
        assert done.returncode == 2, done.stdout
        return done.stderr


@pytest.fixture
def packed(proxy, tmp_path):
    return Packed(proxy, tmp_path)


def test_each_way_of_packing_is_allowed(packed):
    for form in ("gnu", "oldgnu", "posix", "ustar"):
        for what in (["-C", packed.folder, "."], ["-C", packed.folder.parent, "run"]):
            made = subprocess.check_output(["tar", "-c", "--format", form, *what])
            assert packed.reason(made) == "allow"
    for root in ("", "./run/", "Prüfung 1./", "a/b/", "long" * 30 + "/", "content/"):
        for form in (tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            assert packed.reason(packed.members(root, form=form) + END) == "allow", (root, form)

    mac = ("._run", "run/._record.json", "run/content/._1.body", "run/.DS_Store", "key.pem")
    attributes = {"LIBARCHIVE.xattr.com.apple.quarantine": "MDA4MQ", "mtime": "1.5"}
    members = b"".join(member(name, b"\0\5\26\7") for name in mac)
    members += packed.members(pax_headers=attributes)
    comment = tarfile.TarInfo.create_pax_global_header({"comment": "made by git"})
    assert packed.reason(comment + members + END) == "allow"

    with subprocess.Popen(["cat", packed.path], stdout=subprocess.PIPE) as pipe:
        piped = run_program("cordon-verify", "/dev/stdin", "--key", packed.key, stdin=pipe.stdout)
    assert "pieces that have their digests: 1" in piped.stdout


def test_an_archive_is_denied_as_its_folder_is(packed):
    for changes, wanted in (
        ({"checkpoint.txt": None}, "export_incomplete"),
        ({"record.json": packed.files["record.json"] + b"\n"}, "allow"),
        ({"record.json": b"{}"}, "export_mismatch"),
        ({"calls.jsonl": b"{}\n"}, "export_mismatch"),
        ({"trajectories.jsonl": b"{}\n"}, "attestation_file_mismatch"),
        ({"content/1.body": b"other"}, "content_mismatch"),
        ({"content/01.body": b""}, "content_unaccounted"),
        ({"content/" + "1" * 200: b""}, "content_unaccounted"),
        ({"content/1.body": None, "content/1.body/x": b""}, "content_unaccounted"),
    ):
        assert packed.reason(packed.members(changes=changes) + END) == wanted
        shutil.rmtree(packed.folder)
        subprocess.run(["tar", "-xf", packed.path, "-C", packed.folder.parent], check=True)
        assert reason(packed.folder, "--key", packed.key) == wanted


def test_what_could_unpack_as_something_else_is_refused(packed):
    good = packed.members()
    names = {
        "is in the archive twice": ["run/record.json", "./run//record.json", "run/content/1.BODY"],
        "could pass for": [
            "run/Record.json",
            "RUN/record.json",
            "run/record.json/x",
            "record.json",
        ],
        "could stand for": [
            "run/record.json.",
            "run/record.json::$DATA",
            "run/RECORD~1.JSO",
            "run/record.j\u017fon",
            "run",
        ],
        "leads out": ["/run/record.json", "run/x/../record.json", "run\\record.json"],
    }
    extras = [(cause, member(name, b"{}")) for cause in names for name in names[cause]]
    extras += [
        ("is a link", member("run/x", type=tarfile.SYMTYPE, linkname=".")),
        ("is a link", member("run/x", type=tarfile.LNKTYPE, linkname="run/record.json")),
        ("neither a plain file", member("run/x", type=tarfile.FIFOTYPE)),
        ("neither a plain file", member("run/x", member("run/record.json"), type=tarfile.DIRTYPE)),
        ("could pass for", member("run/record.json", type=tarfile.DIRTYPE)),
        ("two sizes", member("run/x", member("run/record.json"), pax_headers={"size": "0"})),
        ("could stand for", member("run/record.json", pax_headers={"path": "run/x"})),
        ("pax keyword", member("run/x", pax_headers={"GNU.sparse.name": "run/record.json"})),
        ("pax keyword", tarfile.TarInfo.create_pax_global_header({"path": "run/record.json"})),
        ("follows the archive's end", END + member("run/record.json")),
        ("is damaged", member("run/x").replace(b"x", b"y")),
    ]
    for cause, extra in extras:
        assert cause in packed.refusal(good + extra + END), extra[:600]
    for length in (600, len(good) - 512, len(good)):
        assert "cut short" in packed.refusal(good[:length])
    assert "has no record.json" in packed.refusal(member("notes.txt") + END)
    assert "a gzip file" in packed.refusal(gzip.compress(good + END))
    zipped = shutil.make_archive(packed.folder, "zip", packed.folder)
    with open(zipped, "rb") as file:
        assert "unpack it" in packed.refusal(file.read())


def test_the_report_reads_an_archive_and_nothing_beside_it(packed):
    (packed.path.parent / "receipt.json").write_text("{")
    for changes, wanted in (
        ({}, "blast_radius_consistent"),
        ({"content/1.body": b""}, "content_mismatch"),
        ({name: None for name in packed.files if name != "record.json"}, "containment_consistent"),
    ):
        packed.path.write_bytes(packed.members(changes=changes) + END)
        page = cordon("report", packed.path).stdout
        assert wanted in page and "run.tar" in page
    packed.path.write_bytes(gzip.compress(END))
    assert "a gzip file" in cordon("report", packed.path, status=1).stderr

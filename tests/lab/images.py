"""Build the images that kubeadm needs from plain programs, into a docker-registry's storage."""

import argparse
import functools
import hashlib
import io
import json
import re
import subprocess
import tarfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

OCI = "application/vnd.oci.image"
# Dozens of these programs share a few cores, where their spare threads and frequent collections only cost time.
GO_SETTINGS = ["GOMAXPROCS=1", "GOGC=300"]


@dataclass
class Image:
    """One layer of files and symbolic links."""

    files: dict[str, bytes]
    links: dict[str, str] = field(default_factory=dict)
    entrypoint: list[str] | None = None

    def layer(self) -> bytes:
        """The layer as a tar archive, uncompressed to save the hosts' CPU."""
        paths = [*self.files, *self.links, "/tmp/x"]
        folders = {str(p) for path in paths for p in PurePosixPath(path).parents} - {"/"}
        out = io.BytesIO()
        with tarfile.open(fileobj=out, mode="w") as tar:
            for path in sorted({*folders, *self.files, *self.links}):
                info = tarfile.TarInfo(path.lstrip("/"))
                data = self.files.get(path, b"")
                info.mode, info.size = 0o755, len(data)
                if path in folders:
                    info.type = tarfile.DIRTYPE
                elif path in self.links:
                    info.type, info.linkname = tarfile.SYMTYPE, self.links[path]
                tar.addfile(info, io.BytesIO(data))
        return out.getvalue()


def run(*argv: str | Path) -> str:
    """A command's output."""
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout


def find(pattern: str, text: str) -> str:
    """The first group of the first match."""
    return str(re.findall(pattern, text)[0])


def write(path: Path, data: bytes) -> None:
    """Write a file, making its folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def publish(registry: Path, name: str, tag: str, image: Image) -> None:
    """Store the image as k8s/NAME:TAG."""
    store = registry / "docker/registry/v2"
    repository = store / "repositories/k8s" / name

    def blob(kind: str, data: bytes, index: str = "_layers") -> dict[str, str | int]:
        digest = hashlib.sha256(data).hexdigest()
        write(store / "blobs/sha256" / digest[:2] / digest / "data", data)
        write(repository / index / "sha256" / digest / "link", f"sha256:{digest}".encode())
        return {
            "mediaType": f"{OCI}.{kind}",
            "digest": f"sha256:{digest}",
            "size": len(data),
        }

    layer = blob("layer.v1.tar", image.layer())
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {
            "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin", *GO_SETTINGS],
            "Entrypoint": image.entrypoint,
        },
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(config).encode()),
        "layers": [layer],
    }
    stored = blob("manifest.v1+json", json.dumps(manifest).encode(), "_manifests/revisions")
    write(
        repository / "_manifests/tags" / tag / "current/link",
        str(stored["digest"]).encode(),
    )


def read(root: Path, *paths: str) -> dict[str, bytes]:
    """Files of the Debian root, with links followed inside it."""
    real = run("chroot", root, "readlink", "-f", *paths).splitlines()
    return {p: (root / r.lstrip("/")).read_bytes() for p, r in zip(paths, real, strict=True)}


def libraries(root: Path, *programs: str) -> dict[str, bytes]:
    """The shared libraries that programs of the Debian root load."""
    return read(root, *re.findall(r"(/\S+) \(0x", run("chroot", root, "ldd", *programs)))


def programs(folder: Path, *names: str) -> dict[str, bytes]:
    """Programs, placed on the image's PATH."""
    return {f"/usr/local/bin/{name}": (folder / name).read_bytes() for name in names}


@functools.cache
def libc(root: Path) -> dict[str, bytes]:
    """What conda-forge's and Debian's programs load, though ldd calls some static."""
    triplet = run("gcc", "-print-multiarch").strip()
    resolver = read(root, f"/lib/{triplet}/libresolv.so.2")
    return libraries(root, "/usr/bin/true") | resolver


def etcd_image(root: Path, folder: Path) -> Image:
    """Like Kubernetes' own, it has no shell, and etcdutl only from 3.6 on."""
    names = ["etcd", "etcdctl"]
    if find(r"Version: (\d+\.\d+)", run(folder / "etcd", "--version")) != "3.5":
        names.append("etcdutl")
    return Image(libc(root) | programs(folder, *names))


def proxy_image(root: Path, folder: Path) -> Image:
    """kube-proxy, with iptables and conntrack."""
    xtables = f"/usr/lib/{run('gcc', '-print-multiarch').strip()}/xtables"
    tools = ["/usr/sbin/xtables-nft-multi", "/usr/sbin/conntrack"]
    modules = [f"{xtables}/{m.name}" for m in (root / xtables.lstrip("/")).iterdir()]
    netfilter = read(root, *tools, *modules, "/etc/protocols")
    netfilter |= libraries(root, *tools, f"{xtables}/libxt_statistic.so")
    iptables = {
        f"/usr/sbin/{family}{verb}": "xtables-nft-multi"
        for family in ("iptables", "ip6tables")
        for verb in ("", "-save", "-restore")
    }
    return Image(libc(root) | netfilter | programs(folder, "kube-proxy"), iptables)


def publish_base(args: argparse.Namespace) -> None:
    """Busybox, and etcd under tags that no kubeadm asks for."""
    applets = run("chroot", args.root, "busybox", "--list").split()
    links = {f"/bin/{applet}": "busybox" for applet in applets if applet != "busybox"}
    busybox = Image(read(args.root, "/bin/busybox"), links)
    publish(args.registry, "busybox", "lab", busybox)
    for tag, folder in args.etcd:
        publish(args.registry, "etcd", tag, etcd_image(args.root, Path(folder)))


def publish_release(args: argparse.Namespace) -> None:
    """Every image that this release's kubeadm asks for, under its tag."""
    root, folder = args.root, args.folder
    version = run(folder / "kubeadm", "version", "-o", "short").strip()
    wanted = run(folder / "kubeadm", "config", "images", "list", "--kubernetes-version", version)
    etcd = dict(args.etcd)[find(r"/etcd:(\d+\.\d+)", wanted)]
    images = {
        name: Image(libc(root) | programs(folder, name))
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
    } | {
        "kube-proxy": proxy_image(root, folder),
        "etcd": etcd_image(root, Path(etcd)),
        "pause": Image({"/pause": args.pause.read_bytes()}, {}, ["/pause"]),
        "coredns": Image({"/coredns": args.coredns.read_bytes()}, {}, ["/coredns"]),
    }
    for name, image in images.items():
        publish(args.registry, name, find(rf"/{name}:(\S+)", wanted), image)


def main() -> None:
    """Build the images that the arguments name."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, required=True)
    parser.add_argument("--registry", type=Path, required=True)
    commands = parser.add_subparsers(required=True)

    base = commands.add_parser("base", help=publish_base.__doc__)
    base.set_defaults(publish=publish_base)
    release = commands.add_parser("release", help=publish_release.__doc__)
    release.set_defaults(publish=publish_release)
    release.add_argument("folder", type=Path, help="has Kubernetes' programs")
    release.add_argument("--pause", type=Path, required=True)
    release.add_argument("--coredns", type=Path, required=True)
    for command, name in ((base, "TAG=FOLDER"), (release, "RELEASE=FOLDER")):
        command.add_argument("--etcd", action="append", type=lambda pair: pair.split("="), metavar=name)

    args = parser.parse_args()
    args.publish(args)


if __name__ == "__main__":
    main()

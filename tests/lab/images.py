"""Build the images that kubeadm needs from plain programs, into a docker-registry's storage."""

import argparse
import hashlib
import io
import json
import re
import subprocess
import tarfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

OCI = "application/vnd.oci.image"

# Drops the flags that only etcd 3.6 knows.
ETCD_WRAPPER = b"""#!/bin/sh
for flag; do
  shift
  case $flag in
    --feature-gates=* | --watch-progress-notify-interval=*) ;;
    *) set -- "$@" "$flag" ;;
  esac
done
exec /etcd "$@"
"""

# CoreDNS 1.8.4 rejects the "disable" lines that kubeadm writes into the Corefile.
COREDNS_WRAPPER = b"""#!/bin/sh
grep -vE '^ *disable (success|denial)' "$2" >/dev/shm/Corefile
exec /coredns -conf /dev/shm/Corefile
"""


@dataclass
class Image:
    """One layer of files and symbolic links."""

    files: dict[str, bytes]
    links: dict[str, str] = field(default_factory=dict)
    entrypoint: list[str] | None = None

    def layer(self) -> bytes:
        """The layer as a tar archive, uncompressed to save the hosts' CPU."""
        paths = [*self.files, *self.links, "/tmp/x"]
        folders = {str(p) for path in paths for p in PurePosixPath(path).parents} - {
            "/"
        }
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
        write(
            repository / index / "sha256" / digest / "link", f"sha256:{digest}".encode()
        )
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
            "Env": ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"],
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
    stored = blob(
        "manifest.v1+json", json.dumps(manifest).encode(), "_manifests/revisions"
    )
    write(
        repository / "_manifests/tags" / tag / "current/link",
        str(stored["digest"]).encode(),
    )


def read(root: Path, *paths: str) -> dict[str, bytes]:
    """Files of the Debian root, with links followed inside it."""
    real = run("chroot", root, "readlink", "-f", *paths).splitlines()
    return {
        p: (root / r.lstrip("/")).read_bytes() for p, r in zip(paths, real, strict=True)
    }


def libraries(root: Path, *programs: str) -> dict[str, bytes]:
    """The shared libraries that programs of the Debian root load."""
    return read(
        root, *re.findall(r"(/\S+) \(0x", run("chroot", root, "ldd", *programs))
    )


def programs(folder: Path, *names: str) -> dict[str, bytes]:
    """Programs, placed on the image's PATH."""
    return {f"/usr/local/bin/{name}": (folder / name).read_bytes() for name in names}


def main() -> None:
    """Build every image."""
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("root", "etcd", "newer-etcd", "coredns", "pause", "registry"):
        parser.add_argument(f"--{option}", type=Path, required=True)
    parser.add_argument(
        "kubernetes", type=Path, nargs="+", help="one bin folder for each version"
    )
    args = parser.parse_args()
    root, registry = args.root, args.registry
    triplet = run("gcc", "-print-multiarch").strip()

    # ldd calls the Kubernetes programs static, yet they need the ELF loader.
    libc = libraries(root, "/usr/bin/true") | read(
        root, f"/lib/{triplet}/libresolv.so.2"
    )

    xtables = f"/usr/lib/{triplet}/xtables"
    tools = ["/usr/sbin/xtables-nft-multi", "/usr/sbin/conntrack"]
    modules = [f"{xtables}/{m.name}" for m in (root / xtables.lstrip("/")).iterdir()]
    netfilter = read(root, *tools, *modules, "/etc/protocols")
    netfilter |= libraries(root, *tools, f"{xtables}/libxt_statistic.so")
    iptables = {
        f"/usr/sbin/{family}{verb}": "xtables-nft-multi"
        for family in ("iptables", "ip6tables")
        for verb in ("", "-save", "-restore")
    }

    for folder in args.kubernetes:
        version = run(folder / "kubeadm", "version", "-o", "short").strip()
        for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler"):
            publish(registry, name, version, Image(libc | programs(folder, name)))
        proxy = Image(libc | netfilter | programs(folder, "kube-proxy"), iptables)
        publish(registry, "kube-proxy", version, proxy)
        wanted = run(
            folder / "kubeadm",
            "config",
            "images",
            "list",
            "--kubernetes-version",
            version,
        )
        pause = Image({"/pause": args.pause.read_bytes()}, entrypoint=["/pause"])
        publish(registry, "pause", find(r"/pause:(\S+)", wanted), pause)

    # The tag is etcd's true version, because kubeadm picks etcd's flags by it.
    tag = find(r"Version: (\S+)", run(args.etcd / "etcd", "--version")) + "-0"
    # Like Kubernetes' own images of etcd 3.5, it has no etcdutl.
    etcd = programs(args.etcd, "etcd", "etcdctl")
    publish(registry, "etcd", tag, Image(libc | etcd))

    busybox = read(root, "/bin/busybox")
    applets = run("chroot", root, "busybox", "--list").split()
    links = {f"/bin/{applet}": "busybox" for applet in applets if applet != "busybox"}
    publish(registry, "busybox", "lab", Image(busybox, links))

    # It stands in for the two versions that an upgrade to 1.34 asks for.
    newer = programs(args.newer_etcd, *(p.name for p in args.newer_etcd.glob("etcd*")))
    publish(registry, "etcd", "3.5.26-0", Image(libc | newer))
    path = "/usr/local/bin/etcd"
    wrapped = newer | {"/etcd": newer[path], path: ETCD_WRAPPER}
    publish(registry, "etcd", "3.6.5-0", Image(libc | busybox | wrapped, links))

    tag = "v" + find(r"CoreDNS-(\S+)", run(args.coredns, "-version"))
    coredns = busybox | {
        "/coredns": args.coredns.read_bytes(),
        "/start": COREDNS_WRAPPER,
    }
    publish(registry, "coredns", tag, Image(coredns, links, ["/start"]))


if __name__ == "__main__":
    main()

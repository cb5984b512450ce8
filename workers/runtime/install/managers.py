"""How npm, pnpm, Yarn and Bun are each told to install: no scripts, one flat node_modules, this machine's registry."""

import re
import shlex
from collections.abc import Mapping

from workers.runtime.phases import Phases
from workers.runtime.stacks.plan import TABLES, NodePackages

TOOLS = "/tools"
DOWNLOADS = "/downloads"
NPM_FLAGS = "--ignore-scripts --no-audit --no-fund --no-update-notifier --prefer-offline --loglevel=error --include=dev"
PNPM_FLAGS = (
    "--ignore-scripts --ignore-pnpmfile --no-frozen-lockfile --prefer-offline --reporter=append-only"
    f" --store-dir={DOWNLOADS}/pnpm --config.cache-dir={DOWNLOADS}/pnpm-metadata --config.node-linker=hoisted"
    " --config.link-workspace-packages=true --config.strict-peer-dependencies=false --config.update-notifier=false"
    " --config.allow-unused-patches=true --config.package-import-method=copy"
)
PNPM_IMPORTER = re.compile(r"(?m)^  ([^\s:]+):.*\n((?:    .*\n)*)")
PNPM_ENTRY = re.compile(r"(?m)^( +)'?([^\s']+)'?:\n\1  specifier: .*\n\1  version: .*\n")
TARBALL = re.compile(rb"https?://[^\s\"',]*?/((?:(@[\w.-]+)/)?[\w.-]+/-/[^\s\"',]+\.tgz)")


def npm(phases: Phases) -> str:
    return shlex.join([phases.runner.require("node"), phases.runner.require("npm")])


def command(tool: str, phases: Phases) -> str:
    programs = f"{TOOLS}/node_modules/.bin"
    if tool.startswith("pnpm"):
        return f"{programs}/pnpm install {PNPM_FLAGS}"
    if tool.startswith("yarn"):
        flags = "--ignore-scripts --ignore-engines --non-interactive --no-progress --prefer-offline"
        return f"{programs}/yarn install {flags} --cache-folder {DOWNLOADS}/yarn --mutex file:{DOWNLOADS}/yarn.mutex"
    if tool.startswith("@yarnpkg"):
        return f"touch yarn.lock && {programs}/yarn install --mode=skip-build"
    if tool.startswith("bun"):
        # The package's own script would pick one of the binaries that came with it.
        bun = f"$(ls -d {TOOLS}/node_modules/@oven/bun-linux-*/bin/bun | grep -v musl | head -n 1)"
        return f"{bun} install --ignore-scripts --linker=hoisted --backend=copyfile --cache-dir={DOWNLOADS}/bun"
    install = f"{npm(phases)} install {NPM_FLAGS}"
    return f"({install} || {install} --legacy-peer-deps)"


def environment(tool: str, phases: Phases, npmrc: Mapping[str, str]) -> dict[str, str]:
    env = {**phases.download_env(), "npm_config_cache": DOWNLOADS, "npm_config_fetch_retries": "2"}
    env.update(npm_config_fetch_retry_mintimeout="200", npm_config_fetch_retry_factor="3")
    registry = npmrc.get("registry", "")
    if tool.startswith("yarn") and registry:
        env["YARN_REGISTRY"] = registry
    if tool.startswith("@yarnpkg"):
        env.update(YARN_NODE_LINKER="node-modules", YARN_ENABLE_SCRIPTS="0", YARN_ENABLE_TELEMETRY="0")
        env.update(YARN_GLOBAL_FOLDER=f"{DOWNLOADS}/berry", YARN_ENABLE_IMMUTABLE_INSTALLS="0")
        env.update(YARN_NETWORK_CONCURRENCY="12")
        env.update(YARN_HTTP_PROXY=env["HTTP_PROXY"], YARN_HTTPS_PROXY=env["HTTP_PROXY"])
        if host := re.match(r"https?:(//([^/:]+)[^/]*)", registry):
            env.update(YARN_NPM_REGISTRY_SERVER=registry, YARN_UNSAFE_HTTP_WHITELIST=host[2])
            tokens = [text for name, text in npmrc.items() if name.startswith(f"{host[1]}/") and "_authToken" in name]
            env.update({"YARN_NPM_AUTH_TOKEN": tokens[0], "YARN_NPM_ALWAYS_AUTH": "1"} if tokens else {})
    return env


def from_our_registry(name: str, lock: bytes, npmrc: Mapping[str, str]) -> bytes:
    """A lock's download addresses name the registry of whoever wrote it."""

    def moved(found: re.Match[bytes]) -> bytes:
        registry = npmrc.get(f"{(found[2] or b'').decode()}:registry") or npmrc.get("registry")
        return registry.rstrip("/").encode() + b"/" + found[1] if registry else found[0]

    return lock if name.endswith(".lockb") else TARBALL.sub(moved, _with_libc(lock))


def _with_libc(lock: bytes) -> bytes:
    """Older locks don't say which binaries are for musl, so both of each pair would be installed."""
    if b"libc" in re.sub(rb"[\w-]libc", b"", lock):
        return lock
    lock = re.sub(rb'("node_modules/[^"\n]*musl[^"\n/]*": \{)(?!\})', rb'\1"libc": ["musl"],', lock)
    return re.sub(rb"(?m)^(  \S*musl\S*:\n)(?=    resolution:)", rb"\1    libc: [musl]\n", lock)


def narrowed(packages: NodePackages) -> dict[str, bytes]:
    """The lock file. pnpm resolves everything again if its lock names a package that the manifests no longer do."""
    if not (lock := packages.lock.get("pnpm-lock.yaml")):
        return packages.lock

    def entries(text: str, member: str) -> str:
        named = {name for table in TABLES for name in packages.manifests[member].get(table, ())}
        text = PNPM_ENTRY.sub(lambda entry: entry[0] if entry[2] in named else "", text)
        return re.sub(r"(?m)^( *)\w*[dD]ependencies:\n(?!\1 )", "", text)

    def importer(found: re.Match[str]) -> str:
        if (member := found[1].removesuffix(".")) not in packages.manifests:
            return ""
        return f"  {found[1]}:\n{entries(found[2], member) or '    {}'}\n"

    head, start, rest = lock.decode().partition("\npackages:")
    before, start_of_importers, importers = head.partition("\nimporters:\n")
    head = before + start_of_importers + PNPM_IMPORTER.sub(importer, importers) if importers else entries(head, "")
    return {"pnpm-lock.yaml": (head + start + rest).encode()}

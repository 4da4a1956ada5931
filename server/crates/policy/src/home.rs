//! The user's home folder: the keys that nothing may reach, and the toolchains that commands need.
//!
//! Programs keep their logins in too many places to list. So a command sees only what is known to be a toolchain
//! or its settings, and the list of keys matters where the home is in view after all, as when it is the workspace.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pillion_process::Environment;
use pillion_text::PathStyle;
use pillion_workspace::{follow_links, is_within_alike, resolve, resolve_chosen};

use crate::listing::Listing;

/// Keys, logins and what was typed into shells.
const PRIVATE: &str = ".ssh .gnupg .aws .azure .kube .oci .netrc .git-credentials .pypirc .docker .vault-token \
    .password-store .local/share/keyrings .pki .cargo/credentials .cargo/credentials.toml .gem/credentials \
    .terraform.d/credentials.tfrc.json .m2/settings-security.xml .cache/huggingface/token \
    .cache/huggingface/stored_tokens .config/git/credentials .cache/git/credential .git-credential-cache \
    .config/gh .config/glab-cli .config/hub .config/gcloud .config/doctl .config/rclone .config/op .config/sops \
    .config/.wrangler .config/containers/auth.json .config/github-copilot .codex/auth.json .claude.json \
    .claude/.credentials.json .gemini/oauth_creds.json .qwen/oauth_creds.json .local/share/opencode/auth.json \
    .config/goose/secrets.yaml .config/cursor/auth.json .aider.conf.yml .continue/config.yaml .mozilla \
    .thunderbird .config/google-chrome .config/chromium .config/BraveSoftware .config/microsoft-edge \
    .bash_history .zsh_history .local/share/fish .python_history .psql_history .mysql_history .my.cnf \
    .mylogin.cnf .s3cfg .boto .databrickscfg .terraformrc .fly .config/hcloud .config/netlify .config/stripe \
    .local/share/com.vercel.cli .local/share/uv/credentials .sbt/.credentials .ivy2/.credentials .hex/hex.config \
    .pub-cache/credentials.json .conan2/credentials.json .julia/servers .stack/upload .foundry/keystores";
/// Where macOS, and the programs above when they run on it, keep such things. Commas part these, since some have spaces.
const PRIVATE_ON_MACOS: &str = "Library/Keychains,Library/Cookies,Library/HTTPStorages,Library/Safari,Library/Mail,\
    Library/Messages,Library/Accounts,Library/Thunderbird,Library/Preferences/netlify,Library/Preferences/.wrangler,\
    .zsh_sessions,.bash_sessions";
/// The places with keys and logins in macOS's `Library/Application Support`.
const PRIVATE_IN_APPLICATION_SUPPORT: &str = "Google/Chrome,Chromium,BraveSoftware,Microsoft Edge,Arc,Firefox,\
    1Password,Bitwarden,com.vercel.cli,doctl,glab-cli,sops,pypoetry/auth.toml,Code/User/globalStorage/state.vscdb,\
    Cursor/User/globalStorage/state.vscdb";
/// Where Windows, and the programs above when they run on it, keep such things.
const PRIVATE_ON_WINDOWS: [&str; 29] = [
    "_netrc",
    "NTUSER.DAT",
    "AppData/Local/Microsoft/Credentials",
    "AppData/Local/Microsoft/Vault",
    "AppData/Local/Microsoft/TokenBroker",
    "AppData/Local/.IdentityService",
    "AppData/Local/Google/Chrome/User Data",
    "AppData/Local/Chromium/User Data",
    "AppData/Local/Microsoft/Edge/User Data",
    "AppData/Local/BraveSoftware",
    "AppData/Local/github-copilot",
    "AppData/Local/glab-cli",
    "AppData/Roaming/Microsoft/Credentials",
    "AppData/Roaming/Microsoft/Crypto",
    "AppData/Roaming/Microsoft/Protect",
    "AppData/Roaming/Microsoft/SystemCertificates",
    "AppData/Roaming/Microsoft/UserSecrets",
    "AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine",
    "AppData/Roaming/Mozilla",
    "AppData/Roaming/Thunderbird",
    "AppData/Roaming/GitHub CLI",
    "AppData/Roaming/gcloud",
    "AppData/Roaming/doctl",
    "AppData/Roaming/gnupg",
    "AppData/Roaming/rclone",
    "AppData/Roaming/sops",
    "AppData/Roaming/postgresql/pgpass.conf",
    "AppData/Roaming/terraform.d/credentials.tfrc.json",
    "AppData/Roaming/uv/credentials",
];
/// Files in the home that may hold logins, whose values the masker should know.
const WITH_LOGINS: &str = ".npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pip/pip.conf .pip/pip.conf \
    .config/uv/uv.toml .config/pypoetry/auth.toml .gradle/gradle.properties .gitconfig .config/git/config \
    .composer/auth.json .config/composer/auth.json .bundle/config .netrc .git-credentials .pypirc .pgpass \
    .aws/credentials .docker/config.json .config/gh/hosts.yml .cargo/credentials.toml .codex/auth.json \
    .claude/.credentials.json .m2/settings.xml .nuget/NuGet/NuGet.Config .cargo/config.toml .condarc .gemrc \
    Library/Preferences/pnpm/rc .config/go/env .config/pdm/config.toml .config/pnpm/rc .config/mise/config.toml .cabal/config .bazelrc";
const WITH_LOGINS_ON_WINDOWS: [&str; 7] = [
    "_netrc",
    "AppData/Roaming/GitHub CLI/hosts.yml",
    "AppData/Roaming/NuGet/NuGet.Config",
    "AppData/Roaming/pip/pip.ini",
    "AppData/Roaming/uv/uv.toml",
    "AppData/Roaming/pypoetry/auth.toml",
    "AppData/Roaming/Composer/auth.json",
];
/// The files with logins that tools look for in each folder above a project.
const INHERITED_WITH_LOGINS: &str = ".npmrc .yarnrc .yarnrc.yml .cargo/config.toml mise.toml .mise.toml";
/// Toolchains, their packages and their settings.
const TOOLCHAINS: &str = ".gitconfig .gitignore .gitignore_global .gitattributes .editorconfig .tool-versions \
    .asdf .asdfrc .nix-profile .nix-defexpr .guix-profile .linuxbrew .terminfo .fonts bin .cargo .rustup \
    .rustfmt.toml .npm .npmrc .nvm .nvmrc .node-version .fnm .volta .nodenv .npm-global .npm-packages .yarn .yarnrc \
    .yarnrc.yml .pnpm-store .bun .bunfig.toml .deno .node_modules .pyenv .python-version .pip .pixi .rye .conda \
    .condarc .virtualenvs .venvs .pylintrc miniconda3 anaconda3 miniforge3 mambaforge micromamba go/bin go/pkg sdk \
    .goenv .gvm .rbenv .rvm .rubies .gem .gemrc .bundle .sdkman .jdks .jenv .m2 .gradle .ivy2 .sbt .konan \
    Android/Sdk .dotnet .nuget .ghcup .cabal .stack .opam .mix .hex .elan .julia .juliaup .pub-cache .composer \
    .swiftly .luarocks .conan2 .vcpkg .platformio .foundry .ccache .bazelrc .tfenv .terraform.d/plugin-cache";
/// Toolchains within the folders that many programs share, each folder with the names in it.
const SHARED: [(&str, &str); 7] = [
    ("Library", "pnpm Python Java Android/sdk Developer/Toolchains Fonts Preferences/pnpm"),
    ("Library/Application Support", "fnm pip pipx pypoetry hatch pdm virtualenv go Coursier"),
    (
        "Library/Caches",
        "pip pypoetry Yarn pnpm node-gyp composer deno mise ms-playwright Cypress typescript bazelisk Coursier \
         fnm_multishells",
    ),
    (".local", "bin lib include state/nix state/mise state/fnm_multishells"),
    (
        ".local/share",
        "pnpm uv mise fnm pipx pdm hatch virtualenv virtualenvs pypoetry gem coursier mamba fonts nvm bob",
    ),
    (
        ".config",
        "git pip uv pypoetry pdm ruff mise go yarn pnpm nvm husky composer rustfmt ccache fontconfig",
    ),
    (
        ".cache",
        "pip uv pypoetry yarn pnpm node node-gyp composer deno mise pre-commit ms-playwright puppeteer Cypress \
         prisma typescript bazel bazelisk coursier zig huggingface/hub torch fontconfig",
    ),
];
/// What tools look for in each folder above a project.
const INHERITED: &str = ".editorconfig .cargo .npmrc .yarnrc .yarnrc.yml .nvmrc .node-version .python-version \
    .tool-versions .venv .prettierrc .clang-format rust-toolchain rust-toolchain.toml rustfmt.toml .rustfmt.toml \
    Cargo.toml Cargo.lock go.work node_modules package.json pnpm-workspace.yaml tsconfig.json pyproject.toml \
    ruff.toml mise.toml .mise.toml";
/// Variables that say where a toolchain or its settings are.
const TOOLCHAIN_VARIABLES: &str = "CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME \
    BUN_INSTALL DENO_DIR NODE_PATH npm_config_cache npm_config_prefix NPM_CONFIG_PREFIX NPM_CONFIG_USERCONFIG \
    PYENV_ROOT PYTHONPATH PYTHONHOME VIRTUAL_ENV CONDA_PREFIX PIP_CONFIG_FILE GOROOT GOMODCACHE GEM_HOME GEM_PATH \
    JAVA_HOME GRADLE_USER_HOME ANDROID_HOME ANDROID_SDK_ROOT DOTNET_ROOT VCPKG_ROOT ASDF_DATA_DIR MISE_DATA_DIR \
    PLAYWRIGHT_BROWSERS_PATH LD_LIBRARY_PATH LIBRARY_PATH CPATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH SSL_CERT_FILE \
    SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_CONFIG_GLOBAL";
const DOTENV_FILES: [&str; 5] = [".env", ".env.local", ".env.development", ".env.production", ".envrc"];
/// What stands beside a toolchain's `bin`.
const BESIDE_PROGRAMS: &str = "bin lib lib64 libexec include share etc conf pkg src versions installs ssl \
    node_modules pyvenv.cfg release VERSION go.env";

pub(crate) fn folder() -> Option<PathBuf> {
    static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
        std::env::home_dir().filter(|home| home.is_absolute()).map(|home| resolve_chosen(&home))
    });
    FOLDER.clone()
}

fn within(folder: &Path, names: &'static str) -> impl Iterator<Item = PathBuf> {
    names.split_whitespace().map(move |name| joined(folder, name))
}

/// The paths of `names` in the home on Windows. On any other system there are none.
pub(crate) fn on_windows(home: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().filter(|_| PathStyle::NATIVE == PathStyle::Windows).map(|name| joined(home, name)).collect()
}

/// A home of that shape may be mounted on any system.
fn private_on_macos(home: &Path) -> Vec<PathBuf> {
    let support = joined(home, "Library/Application Support");
    let in_support = PRIVATE_IN_APPLICATION_SUPPORT.split(',').map(|name| joined(&support, name));
    PRIVATE_ON_MACOS.split(',').map(|name| joined(home, name)).chain(in_support).collect()
}

/// Joins with the system's own separator, since these paths are compared by their bytes.
fn joined(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
}

/// The files and folders that hold keys. Each is listed by its name, and by its real path if that is another.
pub(crate) fn private_paths() -> &'static [PathBuf] {
    static PATHS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let home = folder().unwrap_or_else(|| "/".into());
        let mut paths: Vec<_> = within(&home, PRIVATE)
            .chain(on_windows(&home, &PRIVATE_ON_WINDOWS))
            .chain(private_on_macos(&home))
            .flat_map(|path| [resolve(&path), path])
            .collect();
        paths.dedup();
        paths
    });
    &PATHS
}

/// The files outside a project that may hold logins.
pub(crate) fn files_with_logins(root: &Path) -> Vec<PathBuf> {
    let Some(home) = folder() else { return Vec::new() };
    let above = root.ancestors().skip(1).take_while(|above| above.starts_with(&home));
    let files =
        within(&home, WITH_LOGINS).chain(above.flat_map(|above| within(above, INHERITED_WITH_LOGINS)));
    let in_home = Listing::of(&home);
    files.chain(on_windows(&home, &WITH_LOGINS_ON_WINDOWS)).filter(|file| in_home.exists(file)).collect()
}

/// The `.env` files at the top of the user's own folders of code that commands see: `~/bin`, or another project
/// that is on a search path.
pub(crate) fn dotenv_files_in_view(home: &Path, root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let folders = ["PATH", "PYTHONPATH", "NODE_PATH"].into_iter().flat_map(|name| environment.paths(name));
    let folders = folders
        .chain([home.join("bin")])
        .filter(|folder| folder.starts_with(home) && !folder.starts_with(root));
    let files = folders.flat_map(|folder| DOTENV_FILES.map(|name| folder.join(name)));
    files.filter(|file| file.is_file()).collect()
}

/// What commands need of the home, as far as it exists.
pub(crate) fn toolchains(
    home: &Path,
    root: &Path,
    in_home: &Listing,
    environment: &Environment,
) -> Vec<PathBuf> {
    let mut paths: Vec<_> = within(home, TOOLCHAINS).collect();
    for (shared, names) in SHARED.into_iter().filter(|(shared, _)| in_home.exists(&home.join(shared))) {
        paths.extend(within(&home.join(shared), names));
    }
    for above in root.ancestors().skip(1).take_while(|above| above.starts_with(home)) {
        paths.extend(within(above, INHERITED));
    }
    paths.extend(TOOLCHAIN_VARIABLES.split_whitespace().flat_map(|name| environment.paths(name)));
    // Folders of the project are left out, since a command could put a link there that leads anywhere.
    for folder in program_folders(home, environment).iter().filter(|folder| !folder.starts_with(root)) {
        paths.extend(installations(folder));
    }
    paths.retain(|path| path.is_absolute() && in_home.exists(path));
    paths
}

/// The folders on PATH that are in the home, or lead there.
fn program_folders(home: &Path, environment: &Environment) -> Vec<PathBuf> {
    environment
        .paths("PATH")
        .into_iter()
        .filter(|programs| is_within_alike(&follow_links(programs), home))
        .collect()
}

/// What the programs in a folder on PATH need: what stands beside it, and what its links lead to.
fn installations(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let mut paths: Vec<_> = links.map(|link| link.path()).collect();
    let mut folders: Vec<_> = paths.iter().map(|link| resolve(link).with_file_name("")).collect();
    folders.push(resolve(folder));
    folders.sort();
    folders.dedup();
    for prefix in folders.iter().filter(|folder| folder.ends_with("bin")).filter_map(|folder| folder.parent())
    {
        // `~/.local` and the home itself hold far more than one toolchain.
        if !prefix.ends_with(".local") && self::folder().is_none_or(|home| prefix != home) {
            paths.extend(within(prefix, BESIDE_PROGRAMS));
        }
    }
    paths
}

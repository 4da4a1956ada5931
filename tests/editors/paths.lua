-- Checks the plugin's spelling of paths for both kinds of system. Run it with `nvim -l`.

local paths = require("pillion.paths")

local function same(found, wanted)
  assert(vim.deep_equal(found, wanted), ("%s is not %s"):format(vim.inspect(found), vim.inspect(wanted)))
end

paths.is_windows = true

local ON_DRIVE = [[C:\my projét\$HOME\a#1.txt]]
for _, name in ipairs({ ON_DRIVE, "c:/my projét/$HOME/a#1.txt", [[c:\my projét/$HOME\.\a#1.txt]] }) do
  same(paths.normal(name), ON_DRIVE)
  same(paths.uri(name), "file:///C:/my%20proj%c3%a9t/$HOME/a%231.txt")
end
for _, start in ipairs({ "file:///C:", "file:///c:", "file:///c%3A", "file:/C:" }) do
  same(paths.of_uri(start .. "/my%20proj%C3%A9t/%24HOME/a%231.txt"), ON_DRIVE)
end

local ON_SHARE = [[\\host\my share\a.txt]]
for _, name in ipairs({ ON_SHARE, "//host/my share/a.txt" }) do
  same(paths.uri(name), "file://host/my%20share/a.txt")
  -- Neovim's own client writes these URIs in two other ways.
  same(paths.of_uri(vim.uri_from_fname(name)), ON_SHARE)
end
same(paths.of_uri("file://host/my%20share/a.txt"), ON_SHARE)
same(paths.of_uri("jdt://contents/A.class"), "jdt://contents/A.class")

same(paths.join("//host/my share", "a.txt"), ON_SHARE)
same(paths.join("c:\\", "src/a.txt"), [[C:\src\a.txt]])
same(paths.normal("c:/"), "C:\\")
same(paths.unescaped([[~\my\ pictures\a.png]]), [[~\my pictures\a.png]])
same(
  paths.search_folders([[.;C:\bin;;bin;"D:\my tools";C:bin;\bin;\\host\share]]),
  { [[C:\bin]], [[D:\my tools]], [[\\host\share]] }
)

paths.is_windows = false

local ODD = [[/home/me/C:\a b.txt]]
same(paths.normal(ODD), ODD)
same(paths.of_uri(paths.uri(ODD)), ODD)
same(paths.unescaped([[a\ b\%.png]]), "a b%.png")
same(paths.search_folders(".:/bin::bin:/my;tools"), { "/bin", "/my;tools" })

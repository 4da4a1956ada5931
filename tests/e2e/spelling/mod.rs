//! Names that differ only in case or Unicode form, on an ordinary disk and on exFAT, which ignores case.

mod commands;
mod exfat;
mod one_file;
mod restrictions;

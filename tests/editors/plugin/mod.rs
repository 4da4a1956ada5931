//! The Neovim plugin.

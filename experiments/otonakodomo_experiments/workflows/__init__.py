"""A file for each public function, which has games played, stored and measured."""

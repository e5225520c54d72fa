# Installing and packaging.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
INCLUDEDIR ?= $(PREFIX)/include
DOCDIR ?= $(DATADIR)/doc/ccbench
GENERATED := man/man1/ccbench.1 bash-completion/completions/ccbench zsh/site-functions/_ccbench
DOCUMENTS := README.md CHANGELOG.md INSTALL $(wildcard docs/*.md results/*.svg) $(wildcard examples/*/*.c)
DISTRIBUTION := ccbench-$(VERSION)

# What prints the manual page and the completions. In a cross build, name an emulator in EMULATOR.
$(BUILD)/generated/%: $(PROGRAM)
	@mkdir -p $(@D)
	$(EMULATOR) $(abspath $(PROGRAM)) generate $(subst -completion,,$(firstword $(subst /, ,$*))) > $@

.PHONY: install uninstall dist deb portable
install: $(PROGRAM) $(addprefix $(BUILD)/generated/,$(GENERATED))
	install -D -m 755 $(PROGRAM) '$(DESTDIR)$(BINDIR)/ccbench'
	install -D -m 644 include/ccbench_lock.h '$(DESTDIR)$(INCLUDEDIR)/ccbench_lock.h'
	for file in $(GENERATED); do install -D -m 644 $(BUILD)/generated/$$file '$(DESTDIR)$(DATADIR)'/$$file || exit; done
	for file in $(DOCUMENTS); do install -D -m 644 $$file '$(DESTDIR)$(DOCDIR)'/$$file || exit; done

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/ccbench' '$(DESTDIR)$(INCLUDEDIR)/ccbench_lock.h'
	for file in $(GENERATED); do rm -f '$(DESTDIR)$(DATADIR)'/$$file; done
	for file in $(DOCUMENTS); do rm -f '$(DESTDIR)$(DOCDIR)'/$$file; done
	[ ! -d '$(DESTDIR)$(DOCDIR)' ] || find '$(DESTDIR)$(DOCDIR)' -type d -empty -delete

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/$(DISTRIBUTION).tar.gz --transform 'flags=r;s,^,$(DISTRIBUTION)/,' \
		--sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ --exclude=examples/matmul/matmul --exclude=examples/sharing/tally --exclude='*.so' \
		Makefile README README.md INSTALL CHANGELOG.md LICENSE .clang-format .clang-tidy .flake8 \
		docs examples include packaging platforms results scripts src tests

# Built from the tarball, in a make of its own, so that nothing of this build leaks into it.
deb: dist
	@scripts/packages check deb
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xzf $(BUILD)/$(DISTRIBUTION).tar.gz -C $(BUILD)/deb
	cp -r packaging/debian $(BUILD)/deb/$(DISTRIBUTION)/
	cd $(BUILD)/deb/$(DISTRIBUTION) && env -u MAKEFLAGS -u BUILD -u PROGRAM -u CFLAGS dpkg-buildpackage --build=binary --no-sign
	cp $(BUILD)/deb/ccbench_$(VERSION)_*.deb $(BUILD)/

portable: $(PROGRAM)
	CC='$(CC)' scripts/portable $(PROGRAM) $(BUILD)/$(DISTRIBUTION)-$(TARGET) $(DOCUMENTS) LICENSE include/ccbench_lock.h

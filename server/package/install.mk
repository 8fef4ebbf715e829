# `make install` and `make uninstall`, which honour PREFIX and DESTDIR, `make deb` and `make npm`.

PREFIX ?= /usr/local
COMMANDS := isoforged isoforge isoforge-view
MANUALS := $(COMMANDS:%=$(BUILD)/man/%.1)
ROOT = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall deb npm

# The clients list the kinds that a daemon describes. Nothing listens on port 0, so they start a private one.
$(BUILD)/man/%.1: server/package/manual.h2m $(PROGRAMS)
	@mkdir -p $(@D)
	ISOFORGE_URL= ISOFORGE_LISTEN=127.0.0.1:0 help2man --no-info --source="isoforge $(VERSION)" --include=$< \
		--name="$(SUMMARY_$*)" --output=$@ $(BUILD)/bin/$*
SUMMARY_isoforged := serve terrain, volumes, metaballs and morphs as meshes, pictures and streams
SUMMARY_isoforge := make meshes and pictures of terrain, volumes, metaballs and morphs
SUMMARY_isoforge-view := watch and steer terrain, volumes, metaballs and morphs live

install: $(PROGRAMS) $(LIBRARY) $(MANUALS)
	install -D -t "$(ROOT)/bin" $(COMMANDS:%=$(BUILD)/bin/%)
	install -D -t "$(ROOT)/libexec/isoforge" $(BUILD)/bin/isoforge-import
	install -D -m 644 -t "$(ROOT)/lib" $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) "$(ROOT)/lib/libisoforge.so"
	install -D -m 644 -t "$(ROOT)/lib/pkgconfig" $(BUILD)/lib/pkgconfig/isoforge.pc
	install -D -m 644 -t "$(ROOT)/include" server/engine/isoforge.h
	install -D -m 644 -t "$(ROOT)/share/man/man1" $(MANUALS)
	for page in $(wildcard README.md CHANGELOG.md docs/*.md docs/images/*); do \
		install -D -m 644 $$page "$(ROOT)/share/doc/isoforge/$$page" || exit; done
	sed 's|@PREFIX@|$(PREFIX)|' server/package/isoforged.service | \
		install -D -m 644 /dev/stdin "$(ROOT)/lib/systemd/system/isoforged.service"

uninstall:
	rm -f $(COMMANDS:%="$(ROOT)/bin/%") $(COMMANDS:%="$(ROOT)/share/man/man1/%.1") \
		"$(ROOT)/lib/systemd/system/isoforged.service" "$(ROOT)/include/isoforge.h" \
		$(LIBRARY:$(BUILD)/%="$(ROOT)/%")
	rm -rf "$(ROOT)/libexec/isoforge" "$(ROOT)/share/doc/isoforge"

deb:
	$(call ensure,$(BUILD_PACKAGES) help2man dpkg-dev)
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/isoforge
	server/package/make_deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

npm:
	$(call ensure,nodejs npm)
	@$(MAKE) $(NODE_MODULES)
	server/package/make_npm.sh $(BUILD)

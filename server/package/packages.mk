# The Debian and Ubuntu packages that each target needs, and `make demo`.

BUILD_PACKAGES := gcc g++ libc6-dev make pkg-config libmicrohttpd-dev libcjson-dev libwebsockets-dev libepoxy-dev \
	libglfw3-dev libsqlite3-dev libpq-dev libisal-dev libzstd-dev libturbojpeg0-dev libssl-dev zlib1g-dev \
	libcurl4-openssl-dev libassimp-dev libarchive-dev libexpat1-dev libtiff-dev libpng-dev libnifti2-dev libbz2-dev \
	libdraco-dev libmeshoptimizer-dev liblz4-dev liblzma-dev libsuitesparse-dev
DEMO_PACKAGES := $(BUILD_PACKAGES) libegl1 libegl-mesa0 libgl1 libglx-mesa0 libgl1-mesa-dri curl ffmpeg

# $(call ensure,PACKAGES) installs those that are missing. It comes before a $(MAKE) of what needs them.
ensure = @server/package/ensure-packages $(1)

.PHONY: demo print-packages
demo:
	$(call ensure,$(DEMO_PACKAGES))
	@$(MAKE) all
	@server/package/demo $(BUILD)

print-packages:
	@echo $(BUILD_PACKAGES)

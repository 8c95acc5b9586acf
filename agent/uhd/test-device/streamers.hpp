// Receiving plays a file at the pace of the clock, with faults. Transmitting writes one.
#pragma once

#include <algorithm>
#include <deque>
#include <random>
#include <sstream>
#include <uhd/stream.hpp>
#include <uhd/version.hpp>
#include <utility>

#include "radio.hpp"

constexpr size_t PACKET_SAMPLES = 2040;

// A file of interleaved channels, read as needed so that it may be of any size.
class Recording {
    std::ifstream file;
    const bool is_16_bit, loops;
    const size_t channels, sample_bytes;
    long long length = 0;
    std::vector<char> bytes;

public:
    Recording(const Radio& radio, size_t stream_channels)
        : is_16_bit(radio.args.get("format", "cf32_le") == "ci16_le"),
          loops(radio.number("loop", 0)),
          channels(radio.number("file_channels", stream_channels)),
          sample_bytes(channels * (is_16_bit ? 4 : 8)) {
        if (!radio.args.has_key("file")) return;
        file.open(radio.args["file"], std::ios::binary | std::ios::ate);
        require(file.good(), "cannot open " + radio.args["file"]);
        length = file.tellg() / sample_bytes;
    }

    // Silence lies before the file and after it, and on channels that it lacks.
    void read(long long position, size_t count, const std::vector<Sample*>& out) {
        for (Sample* samples : out) std::fill_n(samples, count, Sample());
        for (size_t done = std::clamp<long long>(-position, 0, count); done < count && length > 0;) {
            const long long from = loops ? (position + done) % length : position + done;
            if (from >= length) return;
            const size_t run = std::min<long long>(count - done, length - from);
            bytes.resize(run * sample_bytes);
            file.seekg(from * sample_bytes).read(bytes.data(), bytes.size());
            const auto* integers = reinterpret_cast<const int16_t*>(bytes.data());
            const auto* floats = reinterpret_cast<const Sample*>(bytes.data());
            for (size_t channel = 0; channel < std::min(channels, out.size()); channel++)
                for (size_t n = 0, at = channel; n < run; n++, at += channels)
                    out[channel][done + n] = is_16_bit ? Sample(integers[2 * at], integers[2 * at + 1]) / 32768.f : floats[at];
            done += run;
        }
    }
};

class Receiver : public uhd::rx_streamer {
    using Metadata = uhd::rx_metadata_t;
    static constexpr double JUNK_S = 0.001, OVERFLOW_S = 0.02, TIMEOUT_S = 0.3;

    const std::shared_ptr<Radio> radio;
    const std::vector<size_t> channels;
    Recording recording;
    // Seconds into the file, and what goes wrong there.
    std::multimap<double, std::string> faults;
    std::vector<Sample> phases;
    std::mt19937 generator{1};
    int late_commands;
    bool streaming = false, late = false, dead = false;
    // In samples of the radio's time. The file starts shortly after the first start, and runs on whatever happens.
    long long next = 0, started = 0, file_start = -1;
    double held_until_s = 0;

public:
    Receiver(std::shared_ptr<Radio> radio, std::vector<size_t> channels)
        : radio(radio),
          channels(channels),
          recording(*radio, channels.size()),
          phases(channels.size(), 1),
          late_commands(radio->number("late_command", 0)) {
        for (const std::string kind : {"overflow", "timeout", "lost_packet", "stall", "dead", "unplug"}) {
            std::istringstream times(radio->args.get(kind, ""));
            for (std::string time; std::getline(times, time, '+');) faults.emplace(std::stod(time), kind);
        }
        radio->open("rx", channels.size());
    }

    ~Receiver() override { radio->close("rx"); }
    size_t get_num_channels() const override { return channels.size(); }
    size_t get_max_num_samps() const override { return PACKET_SAMPLES; }

    void issue_stream_cmd(const uhd::stream_cmd_t& command) override {
        streaming = late = false;
        if (command.stream_mode == uhd::stream_cmd_t::STREAM_MODE_STOP_CONTINUOUS) return;
        radio->check_ready("rx", channels, !command.stream_now);
        const double rate = radio->rate_hz("rx");
        const double start_s = command.stream_now ? radio->time_s() : command.time_spec.get_real_secs();
        late = !command.stream_now && (late_commands-- > 0 || start_s < radio->time_s());
        if (late || dead) return;
        streaming = true;
        next = started = std::llround(start_s * rate);
        if (file_start < 0) file_start = started + std::llround(radio->number("lead", 0.05) * rate);
        if (radio->number("phase_jumps", 0))
            for (Sample& phase : phases) phase = std::polar(1.f, generator() % 6283 / 1000.f);
    }

    size_t recv(const buffs_type& buffers, size_t count, Metadata& metadata, double timeout_s, bool one_packet) override {
        metadata.reset();
        if (std::exchange(late, false)) return fail(metadata, Metadata::ERROR_CODE_LATE_COMMAND);
        const double rate = radio->rate_hz("rx");
        if (streaming && radio->time_s() - next / rate > radio->number("buffer", 2)) {
            next = std::llround(radio->time_s() * rate);
            return fail(metadata, Metadata::ERROR_CODE_OVERFLOW);
        }
        if (streaming && !faults.empty() && faults.begin()->first * rate <= next - file_start) {
            const std::string kind = faults.extract(faults.begin()).mapped();
            if (kind == "unplug") throw uhd::usb_error(4, "LIBUSB_ERROR_NO_DEVICE");
            if (kind == "overflow" || kind == "lost_packet") {
                metadata.out_of_sequence = kind == "lost_packet";
                next += metadata.out_of_sequence ? PACKET_SAMPLES : std::llround(OVERFLOW_S * rate);
                return fail(metadata, Metadata::ERROR_CODE_OVERFLOW);
            }
            held_until_s = kind == "timeout" ? radio->time_s() + TIMEOUT_S : 0;
            streaming = kind == "timeout";
            dead = kind == "dead";
        }

        if (one_packet) count = std::min(count, PACKET_SAMPLES);
        const double wait_s = std::max((next + count) / rate, held_until_s) - radio->time_s();
        if (!streaming || wait_s > timeout_s) {
            sleep_s(timeout_s);
            return fail(metadata, Metadata::ERROR_CODE_TIMEOUT);
        }
        sleep_s(wait_s);
        std::vector<Sample*> out;
        for (size_t lane = 0; lane < channels.size(); lane++) out.push_back(static_cast<Sample*>(buffers[lane]));
        recording.read(next - file_start, count, out);
        for (size_t lane = 0; lane < channels.size(); lane++) pass_front_end(lane, out[lane], count, rate);
        metadata.has_time_spec = true;
        metadata.time_spec = uhd::time_spec_t::from_ticks(next, rate);
        next += count;
        return count;
    }

    // A pure virtual method from UHD 4.8 on.
#if UHD_VERSION >= 4080000
    void post_input_action(const std::shared_ptr<uhd::rfnoc::action_info>&, const size_t) override {}
#endif

private:
    static size_t fail(Metadata& metadata, Metadata::error_code_t code) {
        metadata.error_code = code;
        return 0;
    }

    void pass_front_end(size_t lane, Sample* samples, size_t count, double rate) {
        Guard guard(radio->mutex);
        const Chain& chain = radio->chains["rx"][channels[lane]];
        const double frequency_hz = chain.lo_hz - chain.dsp_hz;
        const bool in_tune = std::abs(radio->number("file_freq", frequency_hz) - frequency_hz) < 1e3;
        const float gain = in_tune ? std::pow(10, (chain.gain_db - radio->number("file_gain", chain.gain_db)) / 20) : 0;
        const float dc = std::abs(chain.dsp_hz) < rate / 2 ? radio->number("dc", 0) : 0;
        const Sample factor = phases[lane] * gain;
        if (factor != Sample(1) || dc != 0)
            for (size_t n = 0; n < count; n++) {
                const Sample value = samples[n] * factor + dc;
                samples[n] = {std::clamp(value.real(), -1.f, 1.f), std::clamp(value.imag(), -1.f, 1.f)};
            }
        std::fill_n(samples, std::clamp<long long>(started + JUNK_S * rate - next, 0, count), Sample(1, -1));
    }
};

class Transmitter : public uhd::tx_streamer {
    using Event = uhd::async_metadata_t;

    const std::shared_ptr<Radio> radio;
    const std::vector<size_t> channels;
    std::ofstream file, log;
    std::deque<Event::event_code_t> events;
    int late_bursts;
    bool in_burst = false, dropping = false;

public:
    Transmitter(std::shared_ptr<Radio> radio, std::vector<size_t> channels)
        : radio(radio), channels(channels), late_bursts(radio->number("late_burst", 0)) {
        if (radio->args.has_key("tx_file")) {
            file.open(radio->args["tx_file"], std::ios::binary);
            log.open(radio->args["tx_file"] + ".log");
            require(file.good(), "cannot write " + radio->args["tx_file"]);
        }
        radio->open("tx", channels.size());
    }

    ~Transmitter() override { radio->close("tx"); }
    size_t get_num_channels() const override { return channels.size(); }
    size_t get_max_num_samps() const override { return PACKET_SAMPLES; }

    size_t send(const buffs_type& buffers, size_t count, const uhd::tx_metadata_t& metadata, double) override {
        if (!in_burst) begin_burst(metadata);
        std::vector<Sample> interleaved;
        for (size_t n = 0; n < count && !dropping; n++)
            for (size_t lane = 0; lane < channels.size(); lane++)
                interleaved.push_back(static_cast<const Sample*>(buffers[lane])[n]);
        file.write(reinterpret_cast<const char*>(interleaved.data()), interleaved.size() * sizeof(Sample)).flush();
        in_burst = !metadata.end_of_burst;
        if (!in_burst) events.push_back(dropping ? Event::EVENT_CODE_TIME_ERROR : Event::EVENT_CODE_BURST_ACK);
        return count;
    }

    bool recv_async_msg(Event& event, double timeout_s) override {
        if (events.empty()) return sleep_s(timeout_s), false;
        event = Event();
        event.event_code = events.front();
        events.pop_front();
        return true;
    }

    // A pure virtual method from UHD 4.8 on.
#if UHD_VERSION >= 4080000
    void post_output_action(const std::shared_ptr<uhd::rfnoc::action_info>&, const size_t) override {}
#endif

private:
    void begin_burst(const uhd::tx_metadata_t& metadata) {
        radio->check_ready("tx", channels, metadata.has_time_spec);
        const double time_s = metadata.has_time_spec ? metadata.time_spec.get_real_secs() : radio->time_s();
        dropping = metadata.has_time_spec && (late_bursts-- > 0 || time_s < radio->time_s());
        Guard guard(radio->mutex);
        const Chain& chain = radio->chains["tx"][channels[0]];
        if (!dropping) log << std::fixed << time_s << ' ' << chain.lo_hz + chain.dsp_hz << ' ' << chain.gain_db << std::endl;
    }
};

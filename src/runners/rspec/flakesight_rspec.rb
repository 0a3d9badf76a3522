# frozen_string_literal: true

# flakesight's listener for RSpec 3.6 and later. It writes the events that events.rs describes.
#
# It requires no library, not even json, since that could make an example pass that lacks its own `require`.
class FlakesightListener
  # Runs examples in the order of some ids. A group stays together, and takes the place of its last example.
  class Order
    #: (Array[String]) -> void
    def initialize(ids)
      @places = ids.each_with_index.to_h
      @times = ids.tally
    end

    #: (RSpec::Core::Configuration, Array[String]) -> void
    def install(config, files)
      # No example has the place 0, so that loads a file and selects nothing in it.
      config.files_or_directories_to_run = files.map { |file| "#{file}[0]" } + @places.keys
      config.force(fail_fast: false)
      # This also wins over a group that asks for an order of its own.
      order = self
      config.ordering_registry.define_singleton_method(:fetch) { |*| order }
    end

    #: (Array[untyped]) -> Array[untyped]
    def order(items)
      items.sort_by { |item| place_of(item) }.flat_map { |item| [item] * @times.fetch(item.id, 1) }
    end

    private

    #: (untyped) -> Integer
    def place_of(item)
      examples = item.is_a?(Class) ? item.descendant_filtered_examples : [item]
      examples.map { |example| @places.fetch(example.id, -1) }.max || -1
    end
  end

  # A failure's text is cut to this many characters at each end, which is more than flakesight stores.
  KEPT = 32 * 1024

  STATUSES = { passed: 'pass', failed: 'fail', pending: 'skip' }.freeze

  #: (String) -> void
  def initialize(folder)
    read = ->(name) { File.read(File.join(folder, name), encoding: 'UTF-8') }
    @only = read.call('only.txt').split("\0")
    @experiment, *@files = read.call('experiment.txt').split("\0")
    @earlier_options = read.call('options.txt')
    @file = File.open(File.join(folder, 'events.jsonl'), 'ab').tap { |file| file.sync = true }
    @finished = 0
  end

  #: (RSpec::Core::Configuration) -> void
  def install(config)
    emit(event: 'begin', name: text(Dir.pwd))
    # An RSpec that an example starts must know nothing of us.
    ENV['SPEC_OPTS'] = (@earlier_options unless @earlier_options.empty?)
    config.files_or_directories_to_run = @only if @only.any?
    Order.new(@only).install(config, @files) if @experiment == 'in order'
    listener = self
    # Asking for the reporter any earlier would fix its output before the project has configured it.
    config.prepend_before(:suite) { listener.listen(config) }
  end

  #: (RSpec::Core::Configuration) -> void
  def listen(config)
    list if @experiment == 'list'
    @planned = RSpec.world.example_count
    config.reporter.register_listener(self, :example_started, :example_finished, :dump_summary)
    # A few examples would miss the coverage threshold, and replace the whole run's report.
    SimpleCov.external_at_exit = true if @only.any? && defined?(SimpleCov.external_at_exit)
  end

  #: (RSpec::Core::Notifications::ExampleNotification) -> void
  def example_started(notification)
    example = notification.example
    emit(event: 'start', id: example.id, name: text(example.full_description))
  end

  #: (RSpec::Core::Notifications::ExampleNotification) -> void
  def example_finished(notification)
    example = notification.example
    result = example.execution_result
    @finished += 1
    # rspec-retry notes the attempts that have failed, the last one too.
    earlier = example.metadata.fetch(:retry_exceptions, []).first(example.metadata.fetch(:retry_attempts, 0))
    earlier.each_with_index do |error, number|
      presenter = RSpec::Core::Formatters::ExceptionPresenter.new(error, example)
      attempt(example, 'fail', retry: number, failures: [failure(error, presenter)])
    end
    failures = result.status == :failed ? [failure(result.exception, notification)] : []
    millis = result.run_time * 1000 if earlier.empty?
    attempt(example, STATUSES[result.status], retry: earlier.size, millis: millis, failures: failures)
  end

  #: (RSpec::Core::Notifications::SummaryNotification) -> void
  def dump_summary(summary)
    emit(event: 'stop', name: "it ran #{@finished} of #{@planned} examples") if @finished < @planned
    if summary.errors_outside_of_examples_count.positive?
      emit(event: 'error', failures: [{ message: 'an error occurred outside of examples' }])
    elsif summary.failure_count.positive?
      # Make RSpec exit with 0. flakesight judges the failed examples, so any other exit code shows a different
      # problem.
      RSpec.configuration.force(failure_exit_code: 0)
    end
    emit(event: 'end')
  end

  private

  # Reports every example as skipped, and exits before any of the project's hooks runs.
  #: () -> void
  def list
    RSpec.world.example_groups.flat_map(&:descendant_filtered_examples).each { |example| attempt(example, 'skip', {}) }
    emit(event: 'end')
    exit!(0)
  end

  # Reports an attempt, with the key that rspec_junit_formatter gives.
  #: (RSpec::Core::Example, String, Hash[Symbol, untyped]) -> void
  def attempt(example, status, details)
    file = example.metadata[:rerun_file_path]
    classname = file.sub(%r{\.[^/]*\z}, '').tr('/', '.').gsub(/\A\.+|\.+\z/, '')
    key = { suite: 'rspec', classname: classname, name: text(example.full_description), file: File.expand_path(file) }
    emit(event: 'attempt', id: example.id, status: status, **key, **details)
  end

  #: (Exception, untyped) -> Hash[Symbol, String]
  def failure(error, presenter)
    lines = presenter.message_lines + presenter.formatted_backtrace
    { type: error.class.name.to_s, message: text(error.to_s), text: text(lines.map { |line| text(line) }.join("\n")) }
  end

  #: (String) -> String
  def text(whole)
    whole = whole.dup.force_encoding('UTF-8').scrub
    whole.size > 2 * KEPT ? "#{whole[0, KEPT]}\n#{whole[-KEPT, KEPT]}" : whole
  end

  #: (untyped) -> String
  def json(value)
    case value
    when Hash then "{#{value.map { |key, inner| "#{json(key)}:#{json(inner)}" }.join(',')}}"
    when Array then "[#{value.map { |inner| json(inner) }.join(',')}]"
    when Numeric then value.to_s
    when nil then 'null'
    else "\"#{value.to_s.b.gsub(/["\\\x00-\x1f]/n) { |sign| format('\\u%04x', sign.ord) }}\""
    end
  end

  #: (Hash[Symbol, untyped]) -> void
  def emit(event)
    @file.write("#{json(event)}\n")
  end
end

FlakesightListener.new(__dir__).install(RSpec.configuration)

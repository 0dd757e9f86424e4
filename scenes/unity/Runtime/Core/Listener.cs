using System;
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;
using System.Threading;

namespace Mien
{
    /// <summary>
    /// A UDP port with a thread of its own. When a game stalls the system would drop the newest
    /// datagrams, and this drops the oldest.
    /// </summary>
    public sealed class Listener : IDisposable
    {
        // Several seconds of one face.
        const int MostWaiting = 512;

        readonly Queue<byte[]> waiting = new Queue<byte[]>();
        readonly UdpClient client;
        volatile bool closed;

        /// <exception cref="SocketException">The port cannot be opened.</exception>
        public Listener(int port, bool acceptRemote)
        {
            client = new UdpClient(new IPEndPoint(acceptRemote ? IPAddress.Any : IPAddress.Loopback, port));
            new Thread(Listen) { IsBackground = true, Name = "Mien" }.Start();
        }

        /// <summary>All that has come since the last call, oldest first.</summary>
        public byte[][] Take()
        {
            lock (waiting)
            {
                byte[][] taken = waiting.ToArray();
                waiting.Clear();
                return taken;
            }
        }

        public void Dispose()
        {
            closed = true;
            client.Close();
        }

        void Listen()
        {
            IPEndPoint sender = null;
            while (!closed)
            {
                try
                {
                    byte[] datagram = client.Receive(ref sender);
                    lock (waiting)
                    {
                        if (waiting.Count == MostWaiting) waiting.Dequeue();
                        waiting.Enqueue(datagram);
                    }
                }
                catch (Exception error) when (closed || error is SocketException)
                {
                    // Closing interrupts the wait. Any other fault must not make this loop spin.
                    Thread.Sleep(10);
                }
            }
        }
    }
}
